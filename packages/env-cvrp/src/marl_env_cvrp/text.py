"""Numbered lines of a user's file, and the numbers on them."""

import re
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from marl_core import UsageError

MAX_FILE_BYTES = 64 * 2**20
LARGEST = 1e13  # sums of thousands of these stay near the whole numbers that floats hold
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


@frozen
class Line:
    path: Path
    number: int
    text: str

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.number}: {problem}")

    def numbers(self) -> list[float]:
        words = self.text.partition("#")[0].split()
        for word in words:
            if re.fullmatch(r"[+-]?[\d.]+(,[\d.]+)+", word):
                raise self.error(
                    f"{quoted(word)} has a comma. Write decimals with a point, leave out "
                    "thousands separators, and put spaces between numbers."
                )
            if not _NUMBER.fullmatch(word):
                raise self.error(f"{quoted(word)} is not a number.")
            if abs(float(word)) > LARGEST:
                raise self.error(f"{quoted(word)} is above the limit, {LARGEST:.0e}.")
        return [float(word) for word in words]

    def whole_numbers(self) -> list[int]:
        return [self.whole(value) for value in self.numbers()]

    def whole(self, value: float) -> int:
        if not value.is_integer():
            raise self.error(f"{value:g} should be a whole number.")
        return int(value)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…")


def lines_of(path: Path) -> Iterator[Line]:
    """Those that are neither blank nor a # comment, stripped."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large: the limit is {MAX_FILE_BYTES >> 20} MB.")
        # A byte of another encoding can stand in a name or a comment; in a number it is refused.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, 1):
                if "\0" in text:
                    raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
                if text.strip() and not text.lstrip().startswith("#"):
                    yield Line(path, number, text.strip())
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
