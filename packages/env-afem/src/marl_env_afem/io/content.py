"""What a mesh file holds, whatever its format. Readers give it, and writers take it."""

from collections.abc import Sequence

import numpy as np
from attrs import Factory, define, frozen

from marl_core import Array, UsageError

SHAPES = ("points", "lines", "triangles", "tetrahedra")  # by dimension
# The corners between which each further node of a second-order element lies, by dimension.
MIDNODES = {
    1: [(0, 1)],
    2: [(0, 1), (1, 2), (2, 0)],
    3: [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)],
}


@frozen(eq=False)
class Group:
    """Elements of one dimension. One that has only a number is named by it."""

    name: str
    dimension: int
    members: Array
    number: int | None = None

    @property
    def is_named(self) -> bool:
        return self.name != str(self.number)


@frozen(kw_only=True, eq=False)
class CadModel:
    """Gmsh's, behind the mesh."""

    node_entities: Array  # [nodes, 2]: the dimension and the tag of what each node lies on
    bounds: dict[tuple[int, int], list[int]]  # by dimension and tag: the tags that bound it


@define(kw_only=True, eq=False)
class Content:
    points: Array  # [nodes, 2 or 3]
    elements: dict[int, Array] = Factory(dict)  # by dimension: [count, dimension + 1] corners
    entities: dict[int, Array] = Factory(dict)  # by dimension: [count] tags, 0 where there is none
    midnodes: list[Array] = Factory(list)  # each [count, 3]: an edge's ends, and the node between
    groups: list[Group] = Factory(list)
    node_sets: dict[str, Array] = Factory(dict)
    point_data: dict[str, Array] = Factory(dict)
    cell_data: dict[str, dict[int, Array]] = Factory(dict)  # by name, then by dimension
    cad: CadModel | None = None
    element_type: str | None = None  # Abaqus's name for the cells
    remark: str = ""  # a line for whoever opens the file
    dropped: list[str] = Factory(list)  # what could not be carried along, in words

    @property
    def dimension(self) -> int:
        return max(self.elements, default=0)

    def set_elements(self, blocks: Sequence[tuple[int, Array, Array | int]]) -> list[Array]:
        """Each block has a dimension, [count, nodes] of first or second order, and its entities.

        It gives each block's elements' numbers within their dimension.
        """
        numbers, counts = [], dict.fromkeys(range(4), 0)
        for dimension, nodes, _ in blocks:
            numbers.append(counts[dimension] + np.arange(len(nodes)))
            counts[dimension] += len(nodes)
            for column, ends in zip(
                range(dimension + 1, nodes.shape[1]), MIDNODES.get(dimension, ()), strict=False
            ):
                self.midnodes.append(nodes[:, [*ends, column]])
        for dimension in (dimension for dimension, count in counts.items() if count):
            own = [(nodes, entity) for one, nodes, entity in blocks if one == dimension]
            self.elements[dimension] = np.concatenate(
                [n[:, : dimension + 1] for n, _ in own], dtype=np.int64
            )
            self.entities[dimension] = np.concatenate([np.broadcast_to(e, len(n)) for n, e in own])
        return numbers

    def add_facets(self, name: str, corners: Array) -> None:
        """A group of [count, d] facets, for which the file has no elements."""
        below = self.dimension - 1
        before = self.elements.get(below, corners[:0])
        self.elements[below] = np.concatenate([before, corners])
        self.entities[below] = np.pad(self.entities.get(below, np.zeros(0, int)), (0, len(corners)))
        self.groups.append(Group(name, below, len(before) + np.arange(len(corners))))

    def number_groups(self) -> list[Group]:
        """Each with its own number, or with one that no other has."""
        following = 1 + max((group.number or 0 for group in self.groups), default=0)
        return [
            Group(group.name, group.dimension, group.members, group.number or following + place)
            for place, group in enumerate(self.groups)
        ]


def positions(labels: Array, wanted: Array, what: str) -> Array:
    """Where in `labels` each of `wanted` is. Files number their nodes and elements as they like."""
    order = np.argsort(labels, kind="stable")
    if (twice := np.flatnonzero(np.diff(labels[order]) == 0)).size:
        raise UsageError(f"it defines the {what} {labels[order][twice[0]]} twice")
    found = np.searchsorted(labels, wanted, sorter=order)
    known = np.append(labels[order], -(2**62))[found] == wanted
    if not known.all():
        raise UsageError(f"it uses the {what} {wanted[~known][0]}, which it doesn't define")
    return np.asarray(order[found])


def unsupported(kind: str) -> UsageError:
    return UsageError(
        f"it has {kind} cells. Only triangles and tetrahedra of first or second order can be "
        "refined; mesh it again with those"
    )


def classes(count: int, columns: list[Array]) -> Array:
    """[count] numbers from 0, equal where all of the [count, ...] columns are equal."""
    labels = np.zeros(count, np.int64)
    for column in columns:
        for values in column.reshape(count, -1).T:
            own = np.unique(values, return_inverse=True)[1]
            labels = np.unique(labels * (own.max() + 1) + own, return_inverse=True)[1]
    return labels


def flags(count: int, members: Array) -> Array:
    """[count] bool"""
    chosen = np.zeros(count, bool)
    chosen[members] = True
    return chosen
