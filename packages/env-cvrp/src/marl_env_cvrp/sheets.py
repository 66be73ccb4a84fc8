"""CSV files as spreadsheets save them: their encodings, separators and ways of writing numbers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
from attrs import frozen

from marl_core import UsageError
from marl_env_cvrp.text import LARGEST, MAX_FILE_BYTES, quoted

SHEET_ENDINGS = (".csv", ".tsv")
_LINES_SEEN = 20  # to tell the separator
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SPACES = str.maketrans("−", "-", " \u00a0\u202f'\u2019")  # a minus sign, and thousands separators
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_OTHER_MARK = {".": ",", ",": "."}
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}


class Row(NamedTuple):
    line: int
    cells: list[str]


@frozen
class Sheet:
    path: Path
    rows: list[Row]  # all of one length. No row or column is wholly blank
    separator: str

    def error(self, row: Row, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {row.line}: {problem}")

    def decimal_mark(self, cells: Iterable[str]) -> str:
        """The one that the cells with numbers show. 1,200 alone shows neither."""
        marked = {c.translate(_SPACES) for c in cells if "." in c or "," in c}
        shown: dict[str, str] = {}
        for cell in sorted(marked):
            if len(marks := [m for m, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]) == 1:
                shown.setdefault(marks[0], cell)
        if len(shown) > 1:
            raise UsageError(
                f"{self.path} writes decimals both ways, as in {shown['.']} and {shown[',']}."
            )
        usual = "," if self.separator == ";" else "."
        doubtful = [c for c in marked if _OTHER_MARK[usual] in c and _EITHER_WAY.fullmatch(c)]
        if doubtful and not shown:
            raise UsageError(
                f"{self.path}: {min(doubtful)} may have decimals or thousands. "
                "Save its numbers without thousands separators, or with one more decimal."
            )
        return next(iter(shown), usual)

    def number(self, row: Row, column: int, mark: str) -> str:
        """A cell's number, as Python writes them."""
        cell = row.cells[column]
        if not _NUMBERS[mark].fullmatch(text := cell.translate(_SPACES)):
            raise self.error(
                row, f"{quoted(cell)} is not a number." if cell else "a number is missing."
            )
        text = text.replace(_OTHER_MARK[mark], "").replace(mark, ".")
        if abs(float(text)) > LARGEST:
            raise self.error(row, f"{quoted(cell)} is above the limit, {LARGEST:.0e}.")
        return text


def read_sheet(path: Path) -> Sheet:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large: the limit is {MAX_FILE_BYTES >> 20} MB.")
        decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=9).best()
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    if decoded is None or "\0" in (text := str(decoded)):
        raise UsageError(f"{path} is not a CSV file. Save it again as CSV UTF-8.")
    text = re.sub(r'\A"?sep=."?[,;]*(?=[\r\n])', "", text)  # Excel's hint
    lines = re.sub(r'"[^"]*"', "", text[:100_000]).splitlines()[:_LINES_SEEN]
    separator = next(
        (m for m in "\t;" if sum(m in n for n in lines) > sum(map(bool, lines)) / 2), ","
    )
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UsageError(f"{path}, line {reader.line_num}: {error}.") from error
    rows = [row for row in rows if any(row.cells)]
    while len(rows) > 2 and sum(map(bool, rows[0].cells)) == 1 < sum(map(bool, rows[-1].cells)):
        del rows[0]  # a title
    if not rows:
        raise UsageError(f"{path} is empty.")
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})
    return Sheet(
        path,
        [Row(line, [cells[c] if c < len(cells) else "" for c in used]) for line, cells in rows],
        separator,
    )


def write_sheet(path: Path, rows: Iterable[Sequence[object]], separator: str) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
        csv.writer(file, delimiter=separator).writerows(
            [f"'{c}" if isinstance(c, str) and c.startswith(tuple("=+-@")) else c for c in row]
            for row in rows
        )
