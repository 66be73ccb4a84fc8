"""Gmsh's formats 2.2, 4.1 and 4.2, as text or binary.

meshio keeps only one of an entity's groups, and fails on an entity that has none.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from marl_core import Array, UsageError
from marl_env_afem.io.content import SHAPES, CadModel, Content, Group, positions, unsupported

_TYPES = {15: (0, 1), 1: (1, 2), 8: (1, 3), 2: (2, 3), 9: (2, 6), 4: (3, 4), 11: (3, 10)}
"""An element's dimension and its number of nodes."""
_OTHER_TYPES = {3: "quad", 10: "quad", 16: "quad", 5: "hexahedron", 6: "prism", 7: "pyramid"}
_TEN_NODES = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]  # Gmsh swaps the last two
_SECTION = re.compile(rb"\s*\$(\w+)[ \t]*\r?\n")
_HEADER = re.compile(rb"\$MeshFormat\s+(?!4\.0)(\d+(?:\.\d+)?)\s+([01])\s+(\d)")  # meshio has 4.0
_VERSIONS = (2.0, 2.1, 2.2, 4.1, 4.2)
_WINDOW = 4_096  # elements of one kind that are looked for at a time
_KNOWN = {
    "MeshFormat",
    "Comments",
    "PhysicalNames",
    "Entities",
    "Nodes",
    "Elements",
    "InterpolationScheme",
}
PHYSICAL = ("Point", "Curve", "Surface", "Volume")

Block = tuple[int, Array, Array, Array | int, Sequence[Array | int]]
"""Elements' dimension, labels, node labels, entities, and columns of physical numbers."""


def is_gmsh(data: bytes) -> bool:
    return _HEADER.search(data[:10_000]) is not None


class _Numbers:
    """A section's numbers in turn."""

    def __init__(self, data: bytes, binary: bool) -> None:
        self._data, self._at = data, 0
        self.text = None if binary else np.fromstring(data, sep=" ")

    def take(self, count: int, *kinds: str) -> list[Array]:
        """`count` records of the binary types given, as a [count, ...] array for each type."""
        record = np.dtype([(str(index), kind) for index, kind in enumerate(kinds)])
        fields = [record[name] for name in record.names or ()]
        if self.text is None:
            rows = np.frombuffer(self._data, record, count, self._at)
            self._at += rows.nbytes
            columns = [rows[name] for name in record.names or ()]
        else:
            ends = np.cumsum([np.prod(field.shape, dtype=int) for field in fields])
            table = self.text[self._at : self._at + count * ends[-1]].reshape(count, ends[-1])
            self._at += table.size
            columns = np.split(table, ends[:-1], axis=1)
        return [
            column.reshape(count, *field.shape).astype(float if field.base.kind == "f" else int)
            for column, field in zip(columns, fields, strict=True)
        ]

    def integers(self, count: int, kind: str) -> list[int]:
        return list(map(int, self.take(count, kind)[0]))

    def tags(self, size: str) -> list[int]:
        """A count, and then so many tags, whose signs only give an orientation."""
        return [abs(tag) for tag in self.integers(self.integers(1, size)[0], "i4")]

    def ahead(self) -> Array:
        assert self.text is not None
        return self.text[self._at :]


def read_gmsh(data: bytes) -> Content:
    header = _HEADER.search(data)
    assert header is not None
    version, binary, size = float(header[1]), header[2] == b"1", f"u{header[3].decode()}"
    if version not in _VERSIONS:
        raise UsageError(
            f"it is in Gmsh's format {version}. Save it with Mesh.MshFileVersion = 4.1"
        )
    sections: dict[str, list[bytes]] = defaultdict(list)
    for name, body in _sections(data):
        sections[name].append(body)
    if "PartitionedEntities" in sections:
        raise UsageError("it is partitioned. Save it from Gmsh without partitions")
    if missing := {"Nodes", "Elements"} - sections.keys():
        raise UsageError(f"it has no section ${min(missing)}")

    bounds: dict[tuple[int, int], list[int]] = {}
    if version >= 4:
        physicals, bounds = _entities(sections.get("Entities"), version, binary, size)
        labels, points, node_entities = _nodes_41(_Numbers(sections["Nodes"][0], binary), size)
        blocks = list(_elements_41(_Numbers(sections["Elements"][0], binary), size, physicals))
    else:
        count, numbers = _counted(sections["Nodes"][0], binary)
        labels, points = numbers.take(count, "i4", "3f8")
        blocks = list(_elements_22(*_counted(sections["Elements"][0], binary)))

    content = Content(points=points)
    flat = positions(
        labels, np.concatenate([np.zeros(0, int), *(b[2].ravel() for b in blocks)]), "node"
    )
    parts = np.split(flat, np.cumsum([block[2].size for block in blocks])[:-1])
    nodes = [part.reshape(block[2].shape) for part, block in zip(parts, blocks, strict=False)]
    nodes = [own[:, _TEN_NODES] if own.shape[1] == 10 else own for own in nodes]
    numbered = content.set_elements(
        [(b[0], own, b[3]) for b, own in zip(blocks, nodes, strict=True)]
    )
    content.groups = _groups(blocks, numbered, b"".join(sections.get("PhysicalNames", ())))
    if any(bounds.values()):
        content.cad = CadModel(node_entities=node_entities, bounds=bounds)
    _require_cells(content, bounds)
    for body in sections.pop("NodeData", ()):
        _add_node_data(content, labels, *_data(body, version, binary, size))
    for body in sections.pop("ElementData", ()):
        _add_element_data(content, blocks, *_data(body, version, binary, size))
    content.dropped += [f"the section ${name}" for name in sections if name not in _KNOWN]
    return content


def _sections(data: bytes) -> Iterator[tuple[str, bytes]]:
    at = data.find(b"$")
    while start := _SECTION.match(data, at):
        end = data.find(b"$End" + start[1], start.end())
        if end < 0:
            raise UsageError(f"it ends within its section ${start[1].decode()}")
        yield start[1].decode(), data[start.end() : end]
        at = end + len(b"$End" + start[1])


def _counted(body: bytes, binary: bool) -> tuple[int, _Numbers]:
    """In format 2, a section starts with a count that is always text."""
    count, _, rest = body.partition(b"\n")
    return int(count), _Numbers(rest, binary)


def _entities(
    bodies: list[bytes] | None, version: float, binary: bool, size: str
) -> tuple[dict[tuple[int, int], list[int]], dict[tuple[int, int], list[int]]]:
    """Each one's physical numbers, and the tags of those that bound it."""
    physicals, bounds = {}, {}
    for numbers in (_Numbers(body, binary) for body in bodies or ()):
        for dimension, count in enumerate(numbers.integers(4, size)):
            for _ in range(count):
                key = dimension, int(numbers.take(1, "i4", "6f8" if dimension else "3f8")[0][0])
                physicals[key] = numbers.tags(size)
                if dimension:
                    bounds[key] = numbers.tags(size)
                if dimension and version >= 4.2:  # the dimensions and tags of embedded entities
                    numbers.take(numbers.integers(1, size)[0], "2i4")
    return physicals, bounds


def _nodes_41(numbers: _Numbers, size: str) -> tuple[Array, Array, Array]:
    """Their labels, places and entities."""
    parts: list[tuple[Array, ...]] = [(np.zeros(0, int), np.zeros((0, 3)), np.zeros((0, 2), int))]
    for _ in range(numbers.integers(4, size)[0]):
        (dimension, tag, parametric), (count,) = (
            numbers.integers(3, "i4"),
            numbers.integers(1, size),
        )
        (labels,) = numbers.take(count, size)
        (places,) = numbers.take(count, f"{3 + dimension * parametric}f8")
        parts.append((labels, places[:, :3], np.tile([dimension, tag], (count, 1))))
    labels, points, entities = map(np.concatenate, zip(*parts, strict=True))
    return labels, points, entities


def _shape(kind: int) -> tuple[int, int]:
    if kind not in _TYPES:
        raise unsupported(_OTHER_TYPES.get(kind, f"Gmsh's type {kind}"))
    return _TYPES[kind]


def _elements_41(
    numbers: _Numbers, size: str, physicals: dict[tuple[int, int], list[int]]
) -> Iterator[Block]:
    for _ in range(numbers.integers(4, size)[0]):
        (_, tag, kind), (count,) = numbers.integers(3, "i4"), numbers.integers(1, size)
        dimension, nodes = _shape(kind)
        (rows,) = numbers.take(count, f"{1 + nodes}{size}")
        yield dimension, rows[:, 0], rows[:, 1:], tag, [*physicals.get((dimension, tag), ())]


def _elements_22(total: int, numbers: _Numbers) -> Iterator[Block]:
    """Gmsh heads each binary element, and each line of text, with its type. Runs are gathered."""
    runs: dict[tuple[int, int], list[Array]] = defaultdict(list)
    while total > 0:
        if numbers.text is None:
            kind, count, tags = numbers.integers(3, "i4")
            (rows,) = numbers.take(count, f"{1 + tags + _shape(kind)[1]}i4")
        else:
            kind, tags = map(int, numbers.ahead()[1:3])
            width = 3 + tags + _shape(kind)[1]
            window = numbers.ahead()[: width * min(total, _WINDOW)]
            alike = (
                window[: len(window) // width * width].reshape(-1, width)[:, 1:3] == (kind, tags)
            ).all(axis=1)
            (rows,) = numbers.take(max(int(np.append(alike, False).argmin()), 1), f"{width}i4")
            rows = np.delete(rows, [1, 2], axis=1)
        runs[kind, tags].append(rows)
        total -= len(rows)
    for (kind, tags), parts in runs.items():
        rows = np.concatenate(parts)
        yield (
            _TYPES[kind][0],
            rows[:, 0],
            rows[:, 1 + tags :],
            rows[:, 2] if tags > 1 else 0,
            [rows[:, 1]][:tags],
        )


def _groups(blocks: list[Block], numbered: list[Array], names_section: bytes) -> list[Group]:
    found = re.findall(r'(\d+)\s+(\d+)\s+"(.*)"', names_section.decode(errors="replace"))
    names = {(int(dimension), int(number)): name for dimension, number, name in found}
    members: dict[tuple[int, int], list[Array]] = defaultdict(list)
    for (dimension, *_, columns), elements in zip(blocks, numbered, strict=True):
        for column in (np.abs(np.broadcast_to(column, len(elements))) for column in columns):
            for number in np.unique(column[column != 0]).tolist():
                members[dimension, number].append(elements[column == number])
    return [
        Group(names.get(key) or str(key[1]), key[0], np.concatenate(parts), key[1])
        for key, parts in sorted(members.items())
    ]


def _require_cells(content: Content, bounds: dict[tuple[int, int], list[int]]) -> None:
    """Once a model has a physical group, Gmsh saves only the elements that are in one."""
    top = max([2, content.dimension, *(dimension for dimension, _ in bounds)])
    if content.groups and content.dimension < top:
        raise UsageError(
            f"it has no {SHAPES[top]}, because Gmsh saves only elements of physical groups. Add a "
            f"Physical {PHYSICAL[top]}, or set Mesh.SaveAll = 1"
        )
    saved = set(np.unique(content.entities.get(top, [])).tolist())
    if absent := sorted(tag for dimension, tag in bounds if dimension == top and tag not in saved):
        content.dropped.append(
            f"Gmsh's {PHYSICAL[top].lower()}s {absent}, of which the file has no elements"
        )


def _data(body: bytes, version: float, binary: bool, size: str) -> tuple[str, Array, Array]:
    """A view's name, the labels that it has values for, and those: [labels, components]."""
    tags = []
    for _ in range(3):  # text, reals and integers
        count, _, body = body.partition(b"\n")
        *own, body = body.split(b"\n", int(count))
        tags.append(own)
    components, entries = map(int, tags[2][1:3])
    numbers, entry = _Numbers(body, binary), f"({components},)f8"
    labels, values = (
        _entries_42(numbers, size, entry) if version >= 4.2 else numbers.take(entries, "i4", entry)
    )
    name = b"".join(tags[0][:1]).decode(errors="replace").strip().strip('"') or "data"
    return name, labels, values[:, 0] if components == 1 else values


def _entries_42(numbers: _Numbers, size: str, entry: str) -> list[Array]:
    """A view's labels and values. Each block has a count, then its labels, then their values."""
    parts = [numbers.take(0, size, entry)]
    for _ in range(numbers.integers(4, size)[0]):
        (count,) = numbers.integers(1, size)
        parts.append(numbers.take(count, size) + numbers.take(count, entry))
    return list(map(np.concatenate, zip(*parts, strict=True)))


def _spread(labels: Array, given: Array, values: Array, what: str) -> Array:
    """Values for all the labels; NaN where the view has none."""
    full, known = np.full((len(labels), *values.shape[1:]), np.nan), np.isin(given, labels)
    full[positions(labels, given[known], what)] = values[known]
    return full


def _add_node_data(content: Content, labels: Array, name: str, given: Array, values: Array) -> None:
    if name in content.point_data:
        content.dropped.append(f"the earlier time steps of '{name}'")
    content.point_data[name] = _spread(labels, given, values, "node")


def _add_element_data(
    content: Content, blocks: list[Block], name: str, given: Array, values: Array
) -> None:
    if name in content.cell_data:
        content.dropped.append(f"the earlier time steps of '{name}'")
    content.cell_data[name] = {
        dimension: _spread(
            np.concatenate([b[1] for b in blocks if b[0] == dimension]), given, values, "element"
        )
        for dimension in content.elements
    }
