"""Registering the TOML files that a plugin ships."""

from pathlib import Path

from marl_core.plugins.component import Component


def shipped_files(kind: str, folder: Path) -> list[Component]:
    """One for each TOML file in the folder, whose first line is its summary, as a comment."""
    return [
        Component(kind, file.stem, file, file.read_text("utf-8").partition("\n")[0].strip("# ."))
        for file in sorted(folder.glob("*.toml"))
    ]
