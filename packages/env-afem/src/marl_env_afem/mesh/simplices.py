"""A mesh of triangles or tetrahedra, with the geometry and topology that follow from it.

With d dimensions, a cell has d + 1 corners and as many sides. Side k has the corners k to
k + d − 1, counted round, and so lies opposite corner k − 1. A face is a side that cells may share:
an edge in two dimensions, and a triangle in three.
"""

from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import skfem
from attrs import Factory, field, frozen

from marl_core import Array, UsageError
from marl_env_afem.compiling import compiled

EDGE_CORNERS = {2: np.array([[0, 1], [1, 2], [2, 0]]), 3: np.array([*combinations(range(4), 2)])}
SIDE_CORNERS = {d: (np.arange(d + 1)[:, None] + np.arange(d)) % (d + 1) for d in (2, 3)}


def _coordinates(array: Any) -> Array:
    return np.ascontiguousarray(array, np.float64)


def _indices(array: Any) -> Array:
    return np.ascontiguousarray(array, np.int64)


@frozen(eq=False, slots=False)
class Mesh:
    """A mesh of triangles or tetrahedra, with tags on its cells and facets.

    Cells may have either orientation. The parts of a split cell or facet keep its tag.
    """

    points: Array = field(converter=_coordinates)
    """[vertices, d]"""
    cells: Array = field(converter=_indices)
    """[elements, d + 1]"""
    facets: Array = field(converter=_indices)
    """[facets, d]: the faces of the whole boundary, and any marked inner ones."""
    facet_tags: Array = field(converter=_indices)
    """[facets], which pick their boundary conditions."""
    cell_tags: Array = field(
        default=Factory(lambda self: np.zeros(len(self.cells), np.int64), takes_self=True)
    )
    """[elements], which pick their materials."""

    @classmethod
    def of_cells(cls, points: Array, cells: Array) -> "Mesh":
        """With the boundary as its facets, all tagged 0."""
        bare = cls(points, cells, np.zeros((0, points.shape[1])), np.zeros(0))
        boundary = bare.faces[bare.on_boundary]
        return cls(points, cells, boundary, np.zeros(len(boundary)))

    def to_skfem(self) -> Any:
        """The same vertices and cells, in the same order, as a scikit-fem mesh."""
        kind = skfem.MeshTri if self.dimension == 2 else skfem.MeshTet
        return kind(self.points.T.copy(), self.cells.T.copy(), sort_t=False)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])

    @property
    def triangles(self) -> Array:
        """The cells of a mesh in two dimensions."""
        assert self.dimension == 2
        return self.cells

    @cached_property
    def corners(self) -> Array:
        """[elements, d + 1, d]"""
        return self.points.take(self.cells, axis=0)

    @cached_property
    def edge_squares(self) -> Array:
        """[elements, 3 or 6]: the squared length of each of `EDGE_CORNERS`."""
        return _edge_squares(self.points, self.cells, EDGE_CORNERS[self.dimension])

    @cached_property
    def _shape(self) -> tuple[Array, Array]:
        return _volumes_and_hats(self.points, self.cells)

    @property
    def signed_volumes(self) -> Array:
        return self._shape[0]

    @property
    def hats(self) -> Array:
        """[elements, d + 1, d]: the gradient of each corner's hat function."""
        return self._shape[1]

    @cached_property
    def volumes(self) -> Array:
        """[elements]; areas, in two dimensions."""
        return np.asarray(np.abs(self.signed_volumes))

    @cached_property
    def centroids(self) -> Array:
        return self.cell_means(self.points)

    @cached_property
    def _topology(self) -> tuple[Array, Array, Array]:
        sides = self.cells[:, SIDE_CORNERS[self.dimension]].reshape(-1, self.dimension)
        keys, faces, cells = _match_sides(self._key(sides), len(self.points), self.dimension)
        return keys, faces.reshape(self.cells.shape), cells

    @cached_property
    def faces(self) -> Array:
        """[faces, d]: the vertices of each, in rising order."""
        shape = (len(self.points),) * self.dimension
        return np.column_stack(np.unravel_index(self._topology[0], shape))

    @property
    def side_faces(self) -> Array:
        """[elements, d + 1]: the face that each side is."""
        return self._topology[1]

    @property
    def face_cells(self) -> Array:
        """[faces, 2]: the elements on either side. On the boundary, the same one twice."""
        return self._topology[2]

    @cached_property
    def on_boundary(self) -> Array:
        """[faces] bool"""
        return np.asarray(self.face_cells[:, 0] == self.face_cells[:, 1])

    @cached_property
    def neighbours(self) -> Array:
        """[elements, d + 1]: the element across each side; at the boundary, the element itself."""
        pair = self.face_cells[:, 0] + self.face_cells[:, 1]
        return np.asarray(pair[self.side_faces] - np.arange(len(self))[:, None])

    @cached_property
    def facet_faces(self) -> Array:
        """[facets]: the face that each is."""
        return self.find_faces(self.facets)

    @cached_property
    def facet_sides(self) -> tuple[Array, Array]:
        """An element that has each facet, and which of its sides that is. Both are [facets]."""
        cells = self.face_cells[self.facet_faces, 0]
        return cells, (self.side_faces[cells] == self.facet_faces[:, None]).argmax(axis=1)

    @cached_property
    def facet_normals(self) -> Array:
        """[facets, d]: out of that element, and as long as the facet is large."""
        cells, sides = self.facet_sides
        return np.asarray(-self.dimension * self.volumes[cells, None] * self.hats[cells, sides - 1])

    @cached_property
    def facet_areas(self) -> Array:
        """[facets]; lengths, in two dimensions."""
        return np.asarray(np.linalg.norm(self.facet_normals, axis=1))

    def find_faces(self, vertices: Array) -> Array:
        """The face that has each of [count, d] vertices, or -1."""
        keys, wanted = self._topology[0], self._key(_indices(vertices))
        index = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[index] == wanted, index, -1)

    def gradients(self, fields: Array) -> Array:
        """[elements, fields, d], of fields that are linear between [vertices, fields] values."""
        return _gradients(self.cells, self.hats, np.ascontiguousarray(fields, np.float64))

    def cell_means(self, values: Array) -> Array:
        """[elements, ...]: the mean of [vertices, ...] values over each element's corners."""
        return np.asarray(sum(values.take(c, axis=0) for c in self.cells.T) / (self.dimension + 1))

    def vertex_sums(self, values: Array) -> Array:
        """[vertices]: the sum of [elements] values around each vertex."""
        return np.bincount(self.cells.ravel(), values.repeat(self.dimension + 1), len(self.points))

    def vertex_means(self, values: Array, weights: Array) -> Array:
        """[vertices, columns]: the weighted mean of [elements, columns] around each vertex."""
        sums = np.column_stack([self.vertex_sums(column * weights) for column in values.T])
        return np.asarray(sums / self.vertex_sums(weights)[:, None])

    def _key(self, faces: Array) -> Array:
        return _keys(np.ascontiguousarray(faces), len(self.points))


def as_mesh(mesh: Any) -> Mesh:
    """One of ours as it is, or a scikit-fem mesh of triangles or tetrahedra."""
    if isinstance(mesh, Mesh):
        return mesh
    if not isinstance(mesh, skfem.MeshTri1 | skfem.MeshTet1):
        raise UsageError(f"A mesh of triangles or tetrahedra is needed, not {type(mesh).__name__}.")
    return Mesh.of_cells(mesh.p.T[: mesh.t.max() + 1], mesh.t.T)


def shape_quality(points: Array, cells: Array) -> Array:
    """[elements]: the signed volume over that of a regular cell with the same mean square edge."""
    d = points.shape[1]
    size = _edge_squares(points, cells, EDGE_CORNERS[d]).mean(axis=1) ** (d / 2)
    regular = np.sqrt(3) / 4 if d == 2 else np.sqrt(2) / 12
    return np.asarray(_volumes_and_hats(points, cells)[0] / (regular * size))


@compiled
def _edge_squares(points: Array, cells: Array, pairs: Array) -> Array:
    squares = np.zeros((len(cells), len(pairs)))
    for cell in range(len(cells)):
        for edge in range(len(pairs)):
            a, b = cells[cell, pairs[edge, 0]], cells[cell, pairs[edge, 1]]
            for axis in range(points.shape[1]):
                squares[cell, edge] += (points[b, axis] - points[a, axis]) ** 2
    return squares


@compiled
def _volumes_and_hats(points: Array, cells: Array) -> tuple[Array, Array]:
    """The hats of corners 1 to d are the cofactors of the arms from corner 0, over their det."""
    d = points.shape[1]
    volumes, hats, arms = np.empty(len(cells)), np.zeros((len(cells), d + 1, d)), np.eye(3)
    for cell in range(len(cells)):
        for i in range(d):
            for j in range(d):
                arms[i, j] = points[cells[cell, i + 1], j] - points[cells[cell, 0], j]
        for i in range(d):
            for j in range(d):
                p, q, r, s = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
                hats[cell, i + 1, j] = arms[p, r] * arms[q, s] - arms[p, s] * arms[q, r]
        determinant = 0.0
        for j in range(d):
            determinant += arms[0, j] * hats[cell, 1, j]
        volumes[cell] = determinant / (2 if d == 2 else 6)
        inverse = 1 / determinant if determinant else 0.0
        for i in range(d):
            for j in range(d):
                hats[cell, i + 1, j] *= inverse
                hats[cell, 0, j] -= hats[cell, i + 1, j]
    return volumes, hats


@compiled
def _gradients(cells: Array, hats: Array, fields: Array) -> Array:
    gradients = np.zeros((len(cells), fields.shape[1], hats.shape[2]))
    for cell in range(len(cells)):
        for corner in range(1, cells.shape[1]):
            for column in range(fields.shape[1]):
                rise = fields[cells[cell, corner], column] - fields[cells[cell, 0], column]
                for axis in range(hats.shape[2]):
                    gradients[cell, column, axis] += rise * hats[cell, corner, axis]
    return gradients


@compiled
def _keys(faces: Array, base: int) -> Array:
    """A face's sorted vertices, as the digits of one number."""
    keys = np.empty(len(faces), np.int64)
    for i in range(len(faces)):
        a, b, c = faces[i, 0], faces[i, 1], faces[i, -1]
        low, high = min(a, b, c), max(a, b, c)
        middle = a + b + c - low - high
        keys[i] = low * base + high if faces.shape[1] == 2 else (low * base + middle) * base + high
    return keys


@compiled
def _match_sides(keys: Array, base: int, d: int) -> tuple[Array, Array, Array]:
    """`np.unique` with its inverse, by buckets of the lowest vertex; and each face's elements."""
    lowest = keys // base ** (d - 1)
    ends = np.zeros(base + 1, np.int64)
    for vertex in lowest:
        ends[vertex + 1] += 1
    starts = np.cumsum(ends)
    ends[:], order, ordered = starts, np.empty_like(keys), np.empty_like(keys)
    for side in range(len(keys)):
        at = ends[lowest[side]]
        ends[lowest[side]] += 1
        while at > starts[lowest[side]] and ordered[at - 1] > keys[side]:
            order[at], ordered[at], at = order[at - 1], ordered[at - 1], at - 1
        order[at], ordered[at] = side, keys[side]
    faces, cells, count = np.empty_like(keys), np.empty((len(keys), 2), np.int64), 0
    for at in range(len(keys)):
        if count == 0 or ordered[at] != ordered[count - 1]:
            ordered[count], cells[count, 0], count = ordered[at], order[at] // (d + 1), count + 1
        faces[order[at]], cells[count - 1, 1] = count - 1, order[at] // (d + 1)
    return ordered[:count].copy(), faces, cells[:count].copy()
