"""The keywords of an Abaqus or CalculiX input file, with their options and data lines."""

from collections.abc import Iterator
from pathlib import Path

import charset_normalizer
from attrs import Factory, define

from marl_core import UsageError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DEEPEST_INCLUDE = 20
_LARGEST_BYTES = 500_000_000


@define
class Keyword:
    name: str  # in capitals, without spaces
    options: dict[str, str]  # likewise for the keys
    lines: list[str] = Factory(list)

    def rows(self) -> list[list[str]]:
        return [
            [cell.strip().strip('"') for cell in line.rstrip(", \t").split(",")]
            for line in self.lines
        ]

    def cells(self) -> list[str]:
        return [cell for row in self.rows() for cell in row if cell]

    def required(self, option: str) -> str:
        if not self.options.get(option):
            raise UsageError(f"its *{self.name} has no {option}")
        return self.options[option]


def keywords(path: Path) -> list[Keyword]:
    found: list[Keyword] = []
    for line in _lines(path, 0):
        if line.startswith("*"):
            found.append(_keyword(line))
        elif found:
            found[-1].lines.append(line)
    return found


def _keyword(line: str) -> Keyword:
    name, *options = line[1:].split(",")
    pairs = (option.partition("=") for option in options)
    return Keyword(_plain(name), {_plain(key): value.strip().strip('"') for key, _, value in pairs})


def _plain(word: str) -> str:
    return "".join(word.upper().split())


def _lines(path: Path, depth: int) -> Iterator[str]:
    """Without comments, with continued keywords joined, and with included files in their place."""
    if not path.is_file():
        raise UsageError(f"it includes {path}, which is no file")
    if depth > _DEEPEST_INCLUDE or path.stat().st_size > _LARGEST_BYTES:
        raise UsageError(f"{path} includes itself, or is over {_LARGEST_BYTES // 10**6} MB")
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=9).best()
    stripped = map(str.strip, str(text or "").splitlines())
    lines = [line for line in stripped if line and not line.startswith("**")][::-1]
    while lines:
        line = lines.pop()
        if not line.startswith("*"):
            yield line
            continue
        while line.endswith(",") and lines and _continues(lines[-1]):
            line += lines.pop()
        keyword = _keyword(line)
        if keyword.name != "INCLUDE":
            yield line
        if keyword.name in ("INCLUDE", "NODE", "ELEMENT") and "INPUT" in keyword.options:
            yield from _lines(path.parent / keyword.options["INPUT"], depth + 1)


def _continues(line: str) -> bool:
    """Some programs leave a comma at the end of a keyword's line, and go on with data."""
    first = line.partition(",")[0]
    return not line.startswith("*") and (
        "=" in first or _plain(first) in ("GENERATE", "INTERNAL", "UNSORTED")
    )
