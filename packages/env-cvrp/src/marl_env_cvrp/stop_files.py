"""A dispatcher's files: stops and distances to read, and routes to write."""

import logging
import re
import unicodedata
from collections import Counter
from decimal import ROUND_CEILING, Decimal
from pathlib import Path

import numpy as np

from marl_core import Array, UsageError
from marl_env_cvrp.instances import MAX_CUSTOMERS, Instance, Routes, local_map
from marl_env_cvrp.sheets import Row, Sheet, read_sheet, write_sheet
from marl_env_cvrp.text import quoted

log = logging.getLogger(__name__)

EARTH_RADIUS = 6371.0088  # kilometres, the mean
_HEADINGS = {  # the first of each that a file has
    "name": ("name", "stop name", "stop", "customer", "id"),
    "demand": ("demand", "load", "quantity"),
    "x": ("x",),
    "y": ("y",),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "lng", "long"),
}
_TIME_WINDOW = re.compile(r"\b(window|tw|earliest|latest|ready|due|deadline|opens?|closes?)\b")
_LOAD_DIGITS = 12  # of the capacity, once it is scaled to a whole number


def read_stops(path: Path, capacity: float | None, matrix: Path | None = None) -> Instance:
    """The depot comes first, and then the other stops in the file's order."""
    if capacity is None:
        raise UsageError(f"Say what a vehicle can carry, in the units of {path}: --capacity 100.")
    if not 0 < capacity < np.inf:
        raise UsageError(f"--capacity must be above zero, and finite, not {capacity:g}.")
    sheet = read_sheet(path)
    columns, rows = _columns(sheet, needs_places=matrix is None), sheet.rows[1:]
    if not 2 <= len(rows) <= MAX_CUSTOMERS + 1:
        raise UsageError(f"{path} needs a depot and 1 to {MAX_CUSTOMERS:,} stops.")
    names = [row.cells[columns["name"]] for row in rows]
    if "" in names:
        raise sheet.error(rows[names.index("")], "the stop has no name.")
    depots = [place for place, name in enumerate(names) if name.casefold() == "depot"] or [0]
    if len(depots) > 1:
        raise sheet.error(rows[depots[1]], "this is a second depot, and only one is served.")
    order = [depots[0], *(place for place in range(len(rows)) if place != depots[0])]
    rows, numeric = [rows[place] for place in order], [c for k, c in columns.items() if k != "name"]
    rows[0].cells[columns["demand"]] = rows[0].cells[columns["demand"]] or "0"
    mark = sheet.decimal_mark(row.cells[column] for row in rows for column in numeric)
    demands, whole_capacity, unit = _loads(sheet, rows, columns["demand"], mark, capacity)
    coordinates, angles = _places(sheet, rows, columns, mark)
    return Instance(
        name=path.stem,
        stop_names=tuple(names[place] for place in order),
        demands=demands,
        capacity=whole_capacity,
        load_unit=unit,
        sheet_marks=(";", mark) if mark == "," or sheet.separator == ";" else (",", "."),
        coordinates=coordinates,
        angles=None if matrix else angles,
        radius=0.0 if matrix or angles is None else EARTH_RADIUS,
        weights=_matrix(matrix, names)[np.ix_(order, order)] if matrix else None,
    )


def _columns(sheet: Sheet, needs_places: bool) -> dict[str, int]:
    header = sheet.rows[0]
    words = [
        re.sub(r"[(\[].*", "", cell).replace("_", " ").strip().casefold() for cell in header.cells
    ]
    if windows := [word for word in words if _TIME_WINDOW.search(word)]:
        raise sheet.error(
            header,
            f"{quoted(windows[0])} gives time windows, which are not enforced. Delete that column.",
        )
    columns = {}
    for key, known in _HEADINGS.items():
        if found := [word for word in known if word in words]:
            if words.count(found[0]) > 1:
                raise sheet.error(header, f"two columns are headed '{found[0]}'.")
            columns[key] = words.index(found[0])
    places = columns.keys() - {"name", "demand"}
    if len(columns) - len(places) < 2 or (
        places not in ({"x", "y"}, {"latitude", "longitude"}) and (places or needs_places)
    ):
        raise sheet.error(
            header,
            "the headings must include name, demand, and either x and y or latitude and longitude. "
            f"They are {quoted(', '.join(header.cells))}.",
        )
    for row in sheet.rows[1:] if not header.cells[-1] else ():
        if row.cells[-1]:
            raise sheet.error(
                row, "it has more cells than there are headings. Is a comma unquoted?"
            )
    if unused := [c for place, c in enumerate(header.cells) if c and place not in columns.values()]:
        log.warning(
            "These columns of %s are not used: %s.", sheet.path, ", ".join(map(quoted, unused))
        )
    return columns


def _loads(
    sheet: Sheet, rows: list[Row], column: int, mark: str, capacity: float
) -> tuple[Array, int, float]:
    """Demands and capacity as whole numbers, so that 0.1 + 0.2 fits in 0.3; and their unit."""
    demands, limit = (
        [Decimal(sheet.number(row, column, mark)) for row in rows],
        Decimal(repr(capacity)),
    )
    if demands[0]:
        raise sheet.error(
            rows[0],
            "the depot has a demand. Name the depot's row 'depot', or put it first.",
        )
    for row, demand in zip(rows, demands, strict=True):
        if not 0 <= demand <= limit:
            raise sheet.error(
                row, f"a demand of {demand} is not between 0 and the capacity, {capacity:g}."
            )
    finest = min(int(value.normalize().as_tuple().exponent) for value in (limit, *demands))
    power = max(min(finest, 0), limit.adjusted() + 1 - _LOAD_DIGITS)
    whole = [int(demand.scaleb(-power).to_integral_value(ROUND_CEILING)) for demand in demands]
    whole_limit = int(limit.scaleb(-power))
    return np.minimum(whole, whole_limit), whole_limit, 10.0**power


def _places(
    sheet: Sheet, rows: list[Row], columns: dict[str, int], mark: str
) -> tuple[Array | None, Array | None]:
    """Coordinates on a plane, and any angles on the globe."""
    keys = [key for key in ("x", "y", "latitude", "longitude") if key in columns]
    table = np.array(
        [[float(sheet.number(row, columns[key], mark)) for key in keys] for row in rows]
    )
    if "latitude" not in keys:
        return (table if keys else None), None
    if (off := np.flatnonzero((np.abs(table) > [90, 360]).any(axis=1))).size:
        raise sheet.error(
            rows[off[0]], "this is no latitude and longitude in degrees. Are they swapped?"
        )
    return local_map(np.radians(table), EARTH_RADIUS), np.radians(table)


def _matrix(path: Path, names: list[str]) -> Array:
    """[stops, stops], from a row's stop to a column's. Without names, it is in the stops' order."""
    sheet, count = read_sheet(path), len(names)
    rows, starts, ends = sheet.rows, [*range(count)], [*range(count)]
    has_row_names, has_header = len(rows[0].cells) > count, len(rows) > count
    if has_header:
        ends = _find(path, rows[0].cells[has_row_names:], names, "column")
        rows, starts = rows[1:], ends
    if has_row_names:
        starts = _find(path, [row.cells[0] for row in rows], names, "row")
        ends = ends if has_header else starts
    if max(starts) >= len(rows) or max(ends) + has_row_names >= len(rows[0].cells):
        raise UsageError(f"{path} needs a row and a column for each of the {count:,} stops.")
    mark = sheet.decimal_mark(cell for row in rows for cell in row.cells[has_row_names:])
    weights = np.zeros((count, count))
    for here, start in enumerate(starts):
        row = rows[start]
        row.cells[ends[here] + has_row_names] = "0"  # the diagonal is often blank, or a dash
        weights[here] = [float(sheet.number(row, end + has_row_names, mark)) for end in ends]
        if weights[here].min() < 0:
            raise sheet.error(row, "a distance is negative.")
    return weights


def _find(path: Path, labels: list[str], names: list[str], kind: str) -> list[int]:
    if len(set(map(_plain, names))) == len(set(names)):  # then case tells no two stops apart
        labels, spelling = list(map(_plain, labels)), {_plain(name): name for name in names}
        labels = [spelling.get(label, label) for label in labels]
    places, counts = {label: place for place, label in enumerate(labels)}, Counter(labels)
    for name, count in Counter(names).items():
        if name not in places:
            raise UsageError(
                f"{path} has no {kind} for {quoted(name)}. Without names, "
                f"it must have exactly {len(names):,} rows and columns."
            )
        if max(count, counts[name]) > 1:
            raise UsageError(f"{quoted(name)} is there twice, so {path} is ambiguous. Rename one.")
    return [places[name] for name in names]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def stop_names(instance: Instance, route: list[int]) -> list[str]:
    return [instance.stop_names[node] if instance.stop_names else str(node) for node in route]


def load_of(instance: Instance, nodes: list[int]) -> float:
    """In the user's units."""
    return float(f"{instance.demands[nodes].sum() * instance.load_unit:.13g}")


def write_routes(path: Path, instance: Instance, routes: Routes) -> None:
    """A row for each stop. Every route starts and ends at the depot, which has no row."""
    rows: list[list[object]] = [
        ["route", "position", "name", "demand", "route_load", "route_distance"]
    ]
    separator, mark = instance.sheet_marks
    for number, route in enumerate(routes, 1):
        distance = instance.legs(np.array([0, *route]), np.array([*route, 0])).sum()
        totals = f"{load_of(instance, route):.13g}", f"{distance:.10g}"
        for position, (node, name) in enumerate(
            zip(route, stop_names(instance, route), strict=True), 1
        ):
            figures = f"{load_of(instance, [node]):.13g}", *totals
            rows.append([number, position, name, *(x.replace(".", mark) for x in figures)])
    write_sheet(path, rows, separator)
