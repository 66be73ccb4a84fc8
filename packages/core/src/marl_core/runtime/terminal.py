"""The two consoles. Users' text is never read as markup, and commands are never wrapped."""

from rich.console import Console

stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def number(value: float) -> str:
    """Four significant digits, without an exponent for large scores."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
