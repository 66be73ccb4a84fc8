"""Registering the TOML files that a plugin ships."""

from pathlib import Path

from marl_core.plugins.component import Component


def shipped_files(kind: str, folder: Path) -> list[Component]:
    """List a folder's TOML files as components. Each file's first comment is its summary."""
    return [
        Component(kind, file.stem, file, file.read_text("utf-8").partition("\n")[0].strip("# ."))
        for file in sorted(folder.glob("*.toml"))
    ]
