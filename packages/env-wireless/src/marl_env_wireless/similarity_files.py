"""A user's measured similarity, from a CSV file."""

import csv
import math
import re
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from marl_core import Array, UsageError

COLUMNS = ("snr_db", "ratio", "similarity")
MAX_FILE_BYTES = 5_000_000


class SimilarityTable:
    """Bilinear in dB and ratio. Above its SNRs it stays level; below, it falls with the SNR."""

    def __init__(self, path: Path, ratio_range: tuple[float, float]) -> None:
        cells = _cells(path)
        snrs, ratios = (sorted({key[axis] for key in cells}) for axis in (0, 1))
        if min(len(snrs), len(ratios)) < 2:
            raise UsageError(f"{path} needs at least two values of snr_db, and two of ratio.")
        for snr in snrs:
            if absent := [ratio for ratio in ratios if (snr, ratio) not in cells]:
                raise UsageError(f"{path} has no row for snr_db {snr:g} with ratio {absent[0]:g}.")
        if set(cells.values()) <= {0, 1}:
            raise UsageError(f"{path} has only similarities of 0 or 1. Has it decimal commas?")
        if ratio_range[0] < ratios[0] or ratio_range[1] > ratios[-1]:
            raise UsageError(
                f"{path} doesn't cover the ratios {list(ratio_range)}. "
                f"Measure more, or set env.ratio=[{ratios[0]},{ratios[-1]}]."
            )
        values = [[cells[snr, ratio] for ratio in ratios] for snr in snrs]
        self.numbers = np.concatenate([snrs, ratios, np.ravel(values)])
        self._at = RegularGridInterpolator(
            (snrs, ratios), values, bounds_error=False, fill_value=None
        )
        self._least, self._most = 10 ** (snrs[0] / 10), 10 ** (snrs[-1] / 10)

    def __call__(self, snr: Array, ratio: Array) -> Array:
        within = self._at((10 * np.log10(snr.clip(self._least, self._most)), ratio)).clip(0, 1)
        return np.asarray(within * (snr / self._least).clip(max=1))


def _cells(path: Path) -> dict[tuple[float, float], float]:
    lines = _lines(path)
    first, delimiter, names = _header(path, lines)
    places = [names.index(column) for column in COLUMNS]
    width = max(place for place, name in enumerate(names, 1) if name)
    cells: dict[tuple[float, float], float] = {}
    for number, line in enumerate(lines[first + 1 :], first + 2):
        where = f"{path}, line {number}"
        try:
            row = next(
                csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True), []
            )
        except csv.Error as error:
            raise UsageError(f"{where}: its quotes don't match ({error}).") from error
        if not "".join(row).strip() or (line.startswith("#") and (len(row) < width or 0 in places)):
            continue
        if len(row) < width or "".join(row[width:]).strip():
            raise UsageError(f"{where}: it has {len(row)} values, and the header has {width}.")
        snr, ratio, value = (_number(row[place], where) for place in places)
        if not (abs(snr) <= 300 and 0 <= ratio <= 1 and 0 <= value <= 1):
            raise UsageError(
                f"{where}: ratio and similarity lie in 0 to 1, and snr_db within ±300."
            )
        if cells.setdefault((snr, ratio), value) != value:
            raise UsageError(
                f"{where}: snr_db {snr:g} with ratio {ratio:g} has another value above."
            )
    return cells


def _lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large for a similarity table: the limit is 5 MB.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")  # only numbers are used
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as CSV, in UTF-8.")
    return text.split("\n")


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line, counted from 0, its delimiter, and its columns' names."""
    for number, line in enumerate(lines):
        for delimiter in ",;\t":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter), [])
            names = ["_".join(re.findall(r"[a-z0-9]+", cell.lower())) for cell in cells]
            if all(names.count(column) == 1 for column in COLUMNS):
                return number, delimiter, names
    raise UsageError(f"{path} needs a header with one each of the columns {', '.join(COLUMNS)}.")


def _number(cell: str, where: str) -> float:
    """No column reaches a thousand, so a comma within a cell is a decimal one."""
    try:
        if math.isfinite(value := float(cell.replace(",", ".").replace("−", "-"))):
            return value
    except ValueError:
        pass
    raise UsageError(f"{where}: {cell[:40]!r} is not a number.")
