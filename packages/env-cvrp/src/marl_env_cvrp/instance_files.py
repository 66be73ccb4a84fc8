"""Reading a CVRPLIB `.vrp` file."""

from pathlib import Path

import numpy as np
from attrs import evolve

from marl_core import Array, UsageError
from marl_env_cvrp.instances import MAX_CAPACITY, Instance, Rounding, local_map
from marl_env_cvrp.sections import Parts, split
from marl_env_cvrp.text import Line

_WORDS = {
    "TYPE": ("CVRP", "ACVRP", "DCVRP", "VRP"),
    "EDGE_WEIGHT_TYPE": ("EUC_2D", "EXACT_2D", "CEIL_2D", "GEO", "EXPLICIT"),
}
# A triangle by columns is the other one by rows. Values: is it the lower; has it a diagonal.
_TRIANGLES = {
    "LOWER_ROW": (True, False),
    "UPPER_COL": (True, False),
    "LOWER_DIAG_ROW": (True, True),
    "UPPER_DIAG_COL": (True, True),
    "UPPER_ROW": (False, False),
    "LOWER_COL": (False, False),
    "UPPER_DIAG_ROW": (False, True),
    "LOWER_DIAG_COL": (False, True),
}
_GEO_RADIUS = 6378.388
_LARGEST_EXPLICIT = 6_000  # nodes


def read_instance(path: str | Path) -> Instance:
    """Read a routing problem from a CVRPLIB file.

    The depot comes first, and then the customers, in the order of their numbers in the file.
    """
    return read_numbered(Path(path))[0]


def read_numbered(path: Path) -> tuple[Instance, Array]:
    """An instance, and the number that each of its nodes has in the file."""
    parts = split(path)
    for key, known in _WORDS.items():
        if (word := parts.word(key, known[0])) not in known:
            raise parts.headers[key].error(f"{key} {word} is not one of {', '.join(known)}.")
    if "DEMAND_SECTION" not in parts.sections:
        raise parts.missing("DEMAND_SECTION")
    numbers = _node_numbers(parts)
    capacity, demands, depot = _loads(parts, numbers)
    order = np.array([depot, *(node for node in range(len(numbers)) if node != depot)])
    coordinates, weights = _geometry(parts, numbers)
    name = parts.headers.get("NAME")
    instance = Instance(
        name=(name and "".join(filter(str.isprintable, name.text))) or path.stem,
        demands=demands[order],
        capacity=capacity,
        coordinates=None if coordinates is None else coordinates[order],
        weights=None if weights is None else weights[np.ix_(order, order)],
        rounding=_usual_rounding(parts, coordinates),
        vehicles=parts.count("VEHICLES", 1),
        route_limit=parts.number("DISTANCE") or np.inf,  # CVRPLIB writes 0 for no limit
        service=_service(parts, numbers, depot)[order],
    )
    if parts.word("EDGE_WEIGHT_TYPE") == "GEO":
        instance = _on_globe(instance)
    return instance, np.array(numbers)[order]


def _node_numbers(parts: Parts) -> range:
    demand_rows = parts.sections["DEMAND_SECTION"]
    first = 0 if any(line.numbers()[:1] == [0] for line in demand_rows) else 1
    count = parts.count("DIMENSION", 2)
    if count is None:
        raise parts.missing("DIMENSION")
    return range(first, first + count)


def _table(parts: Parts, key: str, numbers: range, columns: int) -> tuple[Array, list[Line]]:
    """[nodes, columns], and each node's line."""
    table = np.zeros((len(numbers), columns))
    lines: dict[int, Line] = {}
    for line in parts.sections[key]:
        first, *values = line.numbers()
        node = line.whole(first)
        if len(values) != columns:
            raise line.error(f"a row of {key} has {columns + 1} numbers, not {len(values) + 1}.")
        if node not in numbers:
            raise line.error(
                f"there is no node {node}: by DIMENSION, they are {numbers[0]} to {numbers[-1]}."
            )
        if node in lines:
            raise line.error(f"{key} gave node {node} already, on line {lines[node].number}.")
        lines[node], table[node - numbers[0]] = line, values
    if absent := [node for node in numbers if node not in lines]:
        raise UsageError(
            f"{parts.path}: {key} has no row for node {absent[0]}; DIMENSION is {len(numbers)}."
        )
    return table, [lines[node] for node in numbers]


def _loads(parts: Parts, numbers: range) -> tuple[int, Array, int]:
    """The capacity, the demands, and the depot's place among them."""
    capacity = parts.count("CAPACITY", 1)
    if capacity is None:
        raise parts.missing("CAPACITY")
    if capacity > MAX_CAPACITY:
        raise parts.headers["CAPACITY"].error(f"CAPACITY is above the limit, {MAX_CAPACITY:.0e}.")
    table, lines = _table(parts, "DEMAND_SECTION", numbers, 1)
    depot = _depot(parts, numbers)
    for node, line, demand in zip(numbers, lines, table[:, 0].tolist(), strict=True):
        subject = f"node {node} has a demand of {demand:.15g}"
        if not demand.is_integer():
            raise line.error(f"{subject}. Scale the demands and the capacity to whole numbers.")
        if demand < 0:
            raise line.error(f"{subject}, and pick-ups are not enforced here.")
        if demand > capacity:
            raise line.error(f"{subject}, above the capacity of {capacity}.")
        if demand and node == depot:
            raise line.error(f"{subject}, but is the depot. Check DEPOT_SECTION.")
    return capacity, table[:, 0].astype(np.int64), depot - numbers[0]


def _depot(parts: Parts, numbers: range) -> int:
    lines = parts.sections.get("DEPOT_SECTION", [])
    depots = [(node, line) for line in lines for node in line.whole_numbers() if node != -1]
    if len(depots) > 1:
        raise depots[1][1].error(
            "DEPOT_SECTION should hold one node's number: one depot is served."
        )
    for node, line in depots:
        if node not in numbers:
            raise line.error(f"the depot, {node}, is not among the nodes.")
        return node
    return numbers[0]


def _service(parts: Parts, numbers: range, depot: int) -> Array:
    everywhere = parts.number("SERVICE_TIME")
    if "SERVICE_TIME_SECTION" not in parts.sections:
        return np.where(np.arange(len(numbers)) == depot, 0.0, everywhere or 0.0)
    if everywhere is not None:
        raise parts.headers["SERVICE_TIME"].error("give this or SERVICE_TIME_SECTION, not both.")
    table, lines = _table(parts, "SERVICE_TIME_SECTION", numbers, 1)
    if table.min() < 0:
        raise lines[table.argmin()].error("a service time can't be negative.")
    if table[depot, 0]:
        raise lines[depot].error("a service time at the depot is not enforced here.")
    return table[:, 0]


def _geometry(parts: Parts, numbers: range) -> tuple[Array | None, Array | None]:
    """Coordinates and explicit weights."""
    has_weights = "EDGE_WEIGHT_SECTION" in parts.sections
    kind = parts.word("EDGE_WEIGHT_TYPE", "EXPLICIT" if has_weights else "EUC_2D")
    needed = "EDGE_WEIGHT_SECTION" if kind == "EXPLICIT" else "NODE_COORD_SECTION"
    if needed not in parts.sections:
        raise parts.missing(needed)
    if has_weights and kind != "EXPLICIT":
        raise parts.headers["EDGE_WEIGHT_TYPE"].error(
            f"{kind} would ignore the EDGE_WEIGHT_SECTION. Write EXPLICIT, or delete the section."
        )
    keys = [key for key in ("NODE_COORD_SECTION", "DISPLAY_DATA_SECTION") if key in parts.sections]
    coordinates = _table(parts, keys[0], numbers, 2)[0] if keys else None
    return coordinates, _weights(parts, numbers) if has_weights else None


def _weights(parts: Parts, numbers: range) -> Array:
    """The numbers are one stream, whatever the line breaks."""
    layout, size = parts.word("EDGE_WEIGHT_FORMAT"), len(numbers)
    if not layout:
        raise parts.missing("EDGE_WEIGHT_FORMAT")
    if size > _LARGEST_EXPLICIT:
        raise UsageError(f"{parts.path}: the limit for a matrix is {_LARGEST_EXPLICIT:,} nodes.")
    given: Array = np.ones((size, size), bool)
    if layout in _TRIANGLES:
        lower, diagonal = _TRIANGLES[layout]
        given = np.tril(given, diagonal - 1) if lower else np.triu(given, 1 - diagonal)
    elif layout != "FULL_MATRIX":
        raise parts.headers["EDGE_WEIGHT_FORMAT"].error(
            f"{layout} is not one of FULL_MATRIX, {', '.join(_TRIANGLES)}."
        )
    lines = parts.sections["EDGE_WEIGHT_SECTION"]
    stream = np.concatenate([np.zeros(0), *(np.array(line.numbers()) for line in lines)])
    if len(stream) != given.sum():
        raise parts.headers["EDGE_WEIGHT_FORMAT"].error(
            f"{layout} for {size} nodes has {given.sum():,} numbers, "
            f"but EDGE_WEIGHT_SECTION has {len(stream):,}."
        )
    weights = np.zeros((size, size))
    weights[given] = stream
    if (odd := np.flatnonzero(weights.diagonal() != weights[0, 0])).size:
        raise parts.headers["EDGE_WEIGHT_FORMAT"].error(
            f"read as {layout}, node {numbers[odd[0]]} is {weights[odd[0], odd[0]]:g} from itself. "
            "Is that the right format?"
        )
    np.fill_diagonal(weights, 0)
    if weights.min() < 0:
        start, end = (numbers[node] for node in np.argwhere(weights < 0)[0])
        raise UsageError(f"{parts.path}: the distance from node {start} to node {end} is negative.")
    return weights + weights.T if layout in _TRIANGLES else weights


def _usual_rounding(parts: Parts, coordinates: Array | None) -> Rounding:
    """EUC_2D rounds only if its coordinates are written as whole numbers, and span more than 1."""
    kind = parts.word("EDGE_WEIGHT_TYPE")
    if kind in ("CEIL_2D", "GEO"):
        return "up"
    if kind == "EXACT_2D" or coordinates is None or "EDGE_WEIGHT_SECTION" in parts.sections:
        return "none"
    rows = (
        line.text.partition("#")[0].split()[1:] for line in parts.sections["NODE_COORD_SECTION"]
    )
    whole = not any("." in word for row in rows for word in row) and not (coordinates % 1).any()
    return "nearest" if whole and np.ptp(coordinates, axis=0).max() > 1 else "none"


def _on_globe(instance: Instance) -> Instance:
    """GEO gives latitude and longitude as degrees.minutes, and has its own π and its own Earth."""
    assert instance.coordinates is not None
    degrees = np.trunc(instance.coordinates)
    angles = 3.141592 * (degrees + 5 * (instance.coordinates - degrees) / 3) / 180
    return evolve(
        instance, angles=angles, radius=_GEO_RADIUS, coordinates=local_map(angles, _GEO_RADIUS)
    )
