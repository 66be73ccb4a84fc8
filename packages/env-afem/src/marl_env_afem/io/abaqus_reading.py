"""Abaqus and CalculiX input files: parts, instances, sets and surfaces.

meshio keeps only the last part, and misplaces or loses sets.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import numpy as np
from attrs import Factory, define
from scipy.spatial.transform import Rotation

from marl_core import Array, UsageError
from marl_env_afem.io.abaqus_deck import Keyword, keywords
from marl_env_afem.io.content import Content, Group, positions, unsupported

FACES = {
    2: np.array([[0, 1], [1, 2], [2, 0]]),
    3: np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]),
}
"""The corners of S1, S2 and so on, turned so that the normal points outward."""

_PLANE = r"(?:CPS|CPEG?|[DA]C2D|M3D|S|DS|STRI|R3D|SFM3D)"
_TYPES = {  # patterns of names: the dimension, and the nodes in our order
    r"(?:T[23]D2|B[23][13]|R[23]D2|RB[23]D2|DC1D2)[A-Z]*": (1, [0, 1]),
    r"(?:T[23]D3|B[23]2|DC1D3)[A-Z]*": (1, [0, 2, 1]),
    rf"{_PLANE}3[A-Z]*": (2, [*range(3)]),
    rf"{_PLANE}6[A-Z]*|STRI65": (2, [*range(6)]),
    r"[DA]?C3D4[A-Z]*": (3, [*range(4)]),
    r"[DA]?C3D10[A-Z]*": (3, [*range(10)]),
}
_GENERATING = {"SYSTEM", "NGEN", "NFILL", "NCOPY", "NMAP", "ELGEN", "ELCOPY", "IMPORT", "PARAMETER"}
_STRUCTURE = {"HEADING", "PREPRINT", "ASSEMBLY", "ENDASSEMBLY"}

Reference = tuple[str, Array]
"""Labels of nodes or elements, with the instance that they are in; "" for the scope's own."""


@define
class _Scope:
    """A part, an instance, or the file's top level. Sets are by their names in capitals."""

    name: str = ""
    nodes: list[Array] = Factory(list)  # each [count, 4]: label, x, y, z
    elements: list[tuple[int, Array, int]] = Factory(list)  # dimension, label and nodes, entity
    sets: dict[tuple[str, str], tuple[str, list[Reference]]] = Factory(dict)  # by kind and name
    surfaces: dict[str, list[tuple[Reference, str]]] = Factory(dict)
    helpers: set[str] = Factory(set)  # internal sets, which only serve a surface


def read_abaqus(path: Path) -> Content:
    deck = _Deck()
    for keyword in keywords(path):
        deck.read(keyword)
    return deck.content()


class _Deck:
    def __init__(self) -> None:
        self._top = self._scope = _Scope()
        self._parts: dict[str, _Scope] = {}
        self._instances: dict[str, _Scope] = {}
        self._placements: dict[str, list[list[str]]] = {}
        self._placed_parts: set[str] = set()
        self._types: Counter[tuple[int, str]] = Counter()
        self._ignored: dict[str, None] = {}

    def read(self, keyword: Keyword) -> None:
        name = keyword.name
        if name in _GENERATING or keyword.options.get("SYSTEM", "R").upper() != "R":
            raise UsageError(
                f"it builds its mesh with *{name}. Write the nodes and elements out in full"
            )
        if name == "PART":
            self._scope = self._parts[keyword.required("NAME").upper()] = _Scope(
                keyword.options["NAME"]
            )
        elif name == "INSTANCE":
            self._place(keyword)
        elif name in ("ENDPART", "ENDINSTANCE"):
            self._scope = self._top
        elif name == "NODE":
            rows = [[cell or "0" for cell in (*row, "", "", "")[:4]] for row in keyword.rows()]
            self._scope.nodes.append(table := np.array(rows, float).reshape(-1, 4))
            self._extend("NSET", keyword.options.get("NSET"), [("", table[:, 0].astype(int))])
        elif name == "ELEMENT":
            self._add_elements(keyword)
        elif name in ("NSET", "ELSET"):
            self._add_set(keyword)
        elif name == "SURFACE":
            self._add_surface(keyword)
        elif name not in _STRUCTURE:
            self._ignored[f"*{name}"] = None

    def _place(self, keyword: Keyword) -> None:
        name, part = keyword.required("NAME"), keyword.required("PART").upper()
        if part not in self._parts:
            raise UsageError(
                f"its instance {name} is of the part {keyword.options['PART']}, which it lacks"
            )
        self._scope = self._instances[name.upper()] = deepcopy(self._parts[part])
        self._scope.name, self._placements[name.upper()] = name, keyword.rows()
        self._placed_parts.add(part)

    def _add_elements(self, keyword: Keyword) -> None:
        kind = keyword.required("TYPE").upper()
        shape = next(
            (shape for pattern, shape in _TYPES.items() if re.fullmatch(pattern, kind)), None
        )
        if shape is None and "AX" in kind:
            raise UsageError(f"its {kind} elements are axisymmetric, which is not solved here")
        if shape is None:
            raise unsupported(kind)
        dimension, order = shape
        if kind.startswith("B"):  # a beam may name one more node, for its orientation
            keyword.lines = [",".join(row[: 1 + len(order)]) for row in keyword.rows()]
        rows = np.array(keyword.cells(), int).reshape(-1, 1 + len(order))
        name = keyword.options.get("ELSET", "")
        of_gmsh = re.fullmatch(r"(?:Line|Surface|Volume)(\d+)", name)  # it names its entities so
        self._scope.elements.append(
            (dimension, rows[:, [0, *np.add(order, 1)]], int(of_gmsh[1]) if of_gmsh else 0)
        )
        self._types[dimension, kind] += len(rows)
        self._extend("ELSET", name, [("", rows[:, 0])])

    def _extend(self, kind: str, name: str | None, references: list[Reference]) -> None:
        if name:
            self._scope.sets.setdefault((kind, name.upper()), (name, []))[1].extend(references)

    def _add_set(self, keyword: Keyword) -> None:
        kind, instance = keyword.name, keyword.options.get("INSTANCE", "").upper()
        name = keyword.required(kind)
        if "INTERNAL" in keyword.options and re.fullmatch(r"_.*_(S\d|SPOS|SNEG|E\d)(_\d+)?", name):
            self._scope.helpers.add(name.upper())
        if kind == "NSET" and "ELSET" in keyword.options:
            references = [
                self._nodes_of(one)
                for one in self._resolve("ELSET", [keyword.options["ELSET"]], "")
            ]
        elif "GENERATE" in keyword.options:
            spans = ([*map(int, row), 1] for row in keyword.rows())
            references = [(instance, np.arange(span[0], span[1] + 1, span[2])) for span in spans]
        else:
            references = list(self._resolve(kind, keyword.cells(), instance))
        self._extend(kind, name, references)

    def _nodes_of(self, elements: Reference) -> Reference:
        instance, labels = elements
        blocks = (self._instances[instance] if instance else self._scope).elements
        return instance, np.concatenate(
            [rows[np.isin(rows[:, 0], labels), 1:].ravel() for _, rows, _ in blocks]
        )

    def _resolve(self, kind: str, cells: list[str], instance: str) -> Iterator[Reference]:
        """Each cell is a label or a set's name, perhaps after an instance's name and a dot."""
        yield instance, np.array([cell for cell in cells if cell.isdecimal()], int)
        for cell in (cell for cell in cells if not cell.isdecimal()):
            owner, dot, name = cell.upper().partition(".")
            if not (dot and owner in self._instances):
                owner, name = instance, cell.upper()
            sets = self._instances.get(owner, self._scope).sets
            if name.isdecimal():
                yield owner, np.array([int(name)])
            elif (kind, name) in sets:
                yield from [(inner or owner, labels) for inner, labels in sets[kind, name][1]]
            else:
                raise UsageError(f"it uses the set {cell}, which it has not defined")

    def _add_surface(self, keyword: Keyword) -> None:
        name, kind = keyword.required("NAME"), keyword.options.get("TYPE", "ELEMENT").upper()
        if kind == "NODE":
            self._extend(
                "NSET", name, list(self._resolve("NSET", [row[0] for row in keyword.rows()], ""))
            )
        elif kind != "ELEMENT" or "COMBINE" in keyword.options:
            self._ignored[f"the surface {name}"] = None
        else:
            by_side: dict[str, list[str]] = {}
            for elements, side, *_ in ([*row, ""] for row in keyword.rows()):
                by_side.setdefault(side.upper(), []).append(elements)
            self._scope.surfaces.setdefault(name, []).extend(
                (one, side)
                for side, cells in by_side.items()
                for one in self._resolve("ELSET", cells, "")
            )

    def content(self) -> Content:
        # A file of parts without an assembly is taken as they stand.
        scopes = {**(self._instances or self._parts), "": self._top}
        content = _Assembly(scopes, self._placements).content()
        unplaced = [
            part.name
            for key, part in self._parts.items()
            if self._instances and key not in self._placed_parts
        ]
        content.dropped += [f"the part {name}, which has no instance" for name in unplaced]
        if self._ignored:
            content.dropped.append(f"what is no mesh or set: {', '.join(self._ignored)}")
        kinds = [
            kind
            for (dimension, kind), _ in self._types.most_common()
            if dimension == content.dimension
        ]
        content.element_type = kinds[0] if kinds else None
        content.dropped += [f"the element type {kind}" for kind in kinds[1:]]
        return content


class _Assembly:
    """All the scopes' nodes and elements in one numbering."""

    def __init__(self, scopes: dict[str, _Scope], placements: dict[str, list[list[str]]]) -> None:
        self._scopes, self._index = scopes, {key: index for index, key in enumerate(scopes)}
        tables = {
            key: np.concatenate([np.zeros((0, 4)), *scope.nodes]) for key, scope in scopes.items()
        }
        self._node_keys = np.concatenate(
            [self._keys(key, table[:, 0].astype(int)) for key, table in tables.items()]
        )
        points = [_placed(table[:, 1:], placements.get(key, [])) for key, table in tables.items()]
        self._content = Content(points=np.concatenate(points))
        self._blocks = [(key, *block) for key, scope in scopes.items() for block in scope.elements]

    def _keys(self, scope: str, labels: Array) -> Array:
        if scope not in self._index:
            raise UsageError(f"it uses the instance {scope}, which it has not defined")
        return labels + self._index[scope] * 10**10

    def content(self) -> Content:
        content, blocks = self._content, self._blocks
        if not blocks:
            return content
        numbers = content.set_elements(
            [
                (
                    dimension,
                    positions(self._node_keys, self._keys(key, rows[:, 1:]), "node"),
                    entity,
                )
                for key, dimension, rows, entity in blocks
            ]
        )
        self._element_keys = np.concatenate(
            [self._keys(key, rows[:, 0]) for key, _, rows, _ in blocks]
        )
        self._dimensions = np.concatenate(
            [np.full(len(rows), dimension) for _, dimension, rows, _ in blocks]
        )
        self._numbers = np.concatenate(numbers)
        for key, scope in self._scopes.items():
            for (kind, upper), (name, references) in scope.sets.items():
                labels = np.concatenate(
                    [self._keys(inner or key, own) for inner, own in references]
                    or [np.zeros(0, int)]
                )
                if kind == "NSET":
                    content.node_sets[self._name(key, name)] = positions(
                        self._node_keys, labels, "node"
                    )
                elif upper not in scope.helpers:
                    content.groups += [
                        Group(self._name(key, name), *part) for part in self._elements(labels)
                    ]
            for name, sides in scope.surfaces.items():
                faces = [
                    self._faces(self._keys(inner or key, labels), side)
                    for (inner, labels), side in sides
                ]
                content.add_facets(self._name(key, name), np.concatenate(faces))
        return content

    def _name(self, key: str, name: str) -> str:
        """As Abaqus does, INSTANCE.NAME, but only where another scope has the name too."""
        others = (scope for other, scope in self._scopes.items() if other != key)
        taken = any(
            name.upper() in {*(upper for _, upper in s.sets), *map(str.upper, s.surfaces)}
            for s in others
        )
        return f"{self._scopes[key].name}.{name}" if key and taken else name

    def _elements(self, keys: Array) -> Iterator[tuple[int, Array]]:
        found = positions(self._element_keys, keys, "element")
        for dimension in np.unique(self._dimensions[found]).tolist():
            yield dimension, self._numbers[found[self._dimensions[found] == dimension]]

    def _faces(self, keys: Array, side: str) -> Array:
        """[count, d] corners. Without a side's number, they are all the elements' free sides."""
        top, elements = self._content.dimension, self._content.elements
        faces: list[Array] = [np.zeros((0, top), int)]
        for dimension, members in self._elements(keys):
            if dimension == top - 1:
                faces.append(elements[dimension][members])
            elif dimension == top and re.fullmatch(rf"[SE][1-{top + 1}]", side):
                faces.append(elements[top][members][:, FACES[top][int(side[1]) - 1]])
            elif dimension == top and not side:
                sides = elements[top][:, FACES[top]]
                _, face, counts = np.unique(
                    np.sort(sides).reshape(-1, top), False, True, True, axis=0
                )
                faces.append(sides[members][(counts[face] == 1).reshape(-1, top + 1)[members]])
            else:
                self._content.dropped.append(f"a surface's side {side}")
        return np.concatenate(faces)


def _placed(points: Array, placement: list[list[str]]) -> Array:
    """An instance is moved, and then turned by degrees about the line through two points."""
    shift, turn, *_ = [np.array([cell or "0" for cell in row], float) for row in placement] + [
        None
    ] * 2
    if shift is not None:
        points = points + np.pad(shift, (0, 3 - len(shift)))
    if turn is not None:
        axis = (turn[3:6] - turn[:3]) / np.linalg.norm(turn[3:6] - turn[:3])
        matrix = Rotation.from_rotvec(turn[6] * axis, degrees=True).as_matrix().round(15)
        points = turn[:3] + (points - turn[:3]) @ matrix.T
    return points
