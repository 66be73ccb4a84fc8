"""The two consoles. Users' text is never read as markup, and commands are never wrapped."""

import os

from rich.console import Console


class _Unbroken(Console):
    def on_broken_pipe(self) -> None:
        """A run from Python goes on although its reader, such as `head`, has left."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


stdout = _Unbroken(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = _Unbroken(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def number(value: float) -> str:
    """Format a score with four significant digits, or as a whole number if it is large."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
