"""How a refined mesh lies in the one that it came from."""

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.simplices import Mesh


@frozen(eq=False)
class Refinement:
    mesh: Mesh
    parent: Array  # [new elements], sorted: an element's children lie together
    facet_parent: Array  # [new facets], likewise
    midpoints_of: Array  # [added vertices, 2], each of earlier ones; old ones keep their numbers

    @classmethod
    def identity(cls, mesh: Mesh) -> "Refinement":
        none = np.zeros((0, 2), np.int64)
        return cls(mesh, np.arange(len(mesh)), np.arange(len(mesh.facets)), none)

    @classmethod
    def of(
        cls, old: Mesh, midpoints_of: Array, cells: tuple[Array, Array], facets: tuple[Array, Array]
    ) -> "Refinement":
        """`cells` and `facets` are each the new ones' vertices, and their parents."""
        points = _with_midpoints(old.points, midpoints_of)
        mesh = Mesh(points, cells[0], facets[0], old.facet_tags[facets[1]], old.cell_tags[cells[1]])
        return cls(mesh, cells[1], facets[1], midpoints_of)

    def then(self, later: "Refinement") -> "Refinement":
        return Refinement(
            later.mesh,
            self.parent[later.parent],
            self.facet_parent[later.facet_parent],
            np.vstack([self.midpoints_of, later.midpoints_of]),
        )

    def interpolate(self, values: Array) -> Array:
        """[vertices, ...] floats, from their values at the old vertices."""
        columns = np.ascontiguousarray(values.reshape(len(values), -1), np.float64)
        return _with_midpoints(columns, self.midpoints_of).reshape(-1, *values.shape[1:])

    def nearest_old(self) -> Array:
        """[vertices]: for each, an old vertex at an end of the edge or cell in which it arose."""
        count = len(self.mesh.points) - len(self.midpoints_of)
        source = np.concatenate([np.arange(count), self.midpoints_of[:, 0]])
        while (source >= count).any():
            source = source[source]
        return np.asarray(source)

    def split_lines(self, lines: Array) -> tuple[Array, Array]:
        """Edges of the old mesh, [count, 2], as edges of the new; and which each came from."""
        base = len(self.mesh.points)
        parent: Array = np.arange(len(lines))
        keys = np.append(np.sort(self.midpoints_of) @ [base, 1], base**2)
        order = np.argsort(keys)
        while True:
            wanted = np.sort(lines) @ [base, 1]
            found = order[np.searchsorted(keys, wanted, sorter=order)]
            middle = np.where(keys[found] == wanted, found + base - len(self.midpoints_of), -1)
            if (middle < 0).all():
                return lines, parent
            lines, halves_of = halved_lines(lines, middle)
            parent = parent[halves_of]


def halved_lines(lines: Array, middle: Array) -> tuple[Array, Array]:
    """Each of [count, 2] lines, in two where it has a `middle` other than -1; and their parents."""
    halved = middle >= 0
    parent = np.arange(len(lines)).repeat(1 + halved)
    halves, firsts = lines[parent], (np.cumsum(1 + halved) - 2)[halved]
    halves[firsts, 1] = halves[firsts + 1, 0] = middle[halved]
    return halves, parent


@compiled
def _with_midpoints(values: Array, ends: Array) -> Array:
    extended = np.empty((len(values) + len(ends), values.shape[1]))
    extended[: len(values)] = values
    for added in range(len(ends)):
        for column in range(values.shape[1]):
            first, second = extended[ends[added, 0], column], extended[ends[added, 1], column]
            extended[len(values) + added, column] = 0.5 * (first + second)
    return extended
