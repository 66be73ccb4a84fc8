"""A triangle mesh, with the geometry and topology that follow from it."""

from functools import cached_property

import numpy as np
from attrs import frozen

from marl_core import Array


@frozen(eq=False, slots=False)
class Mesh:
    """Side k of a triangle joins its corners k and k + 1. Either orientation is allowed."""

    points: Array  # [vertices, 2] float64
    triangles: Array  # [elements, 3] int
    lines: Array  # [lines, 2] int: the whole boundary, and any marked inner edges
    line_tags: Array  # [lines] int; both halves of a split line keep its tag

    def __len__(self) -> int:
        return len(self.triangles)

    @cached_property
    def corners(self) -> Array:
        """[elements, 3, 2]"""
        return self.points.take(self.triangles, axis=0)

    @cached_property
    def sides(self) -> Array:
        """[elements, 3, 2]: each side as a vector."""
        return np.asarray(self.corners.take([1, 2, 0], axis=1) - self.corners)

    @cached_property
    def side_squares(self) -> Array:
        """[elements, 3]: each side's squared length."""
        return np.asarray(self.sides[:, :, 0] ** 2 + self.sides[:, :, 1] ** 2)

    @cached_property
    def signed_areas(self) -> Array:
        first, second = self.sides[:, 0], self.sides[:, 1]
        return np.asarray(0.5 * (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]))

    @cached_property
    def areas(self) -> Array:
        return np.asarray(np.abs(self.signed_areas))

    @cached_property
    def centroids(self) -> Array:
        return np.asarray((self.corners[:, 0] + self.corners[:, 1] + self.corners[:, 2]) / 3)

    @cached_property
    def _edge_keys(self) -> tuple[Array, Array]:
        pairs = np.stack([self.triangles, self.triangles.take([1, 2, 0], axis=1)], axis=2)
        keys, inverse = np.unique(self._key(pairs.reshape(-1, 2)), return_inverse=True)
        return keys, inverse.reshape(-1, 3)

    @cached_property
    def edges(self) -> Array:
        """[edges, 2]: the vertices of each."""
        return np.column_stack(np.divmod(self._edge_keys[0], len(self.points)))

    @property
    def side_edges(self) -> Array:
        """[elements, 3]: the edge that each side is."""
        return self._edge_keys[1]

    @cached_property
    def edge_elements(self) -> Array:
        """[edges, 2]: the elements on either side. On the boundary, the same one twice."""
        edges, elements = self.side_edges.ravel(), np.arange(len(self)).repeat(3)
        first = np.full(len(self.edges), len(self))
        second = np.zeros(len(self.edges), np.int64)
        np.minimum.at(first, edges, elements)
        np.maximum.at(second, edges, elements)
        return np.column_stack([first, second])

    @cached_property
    def on_boundary(self) -> Array:
        """[edges] bool"""
        return np.asarray(self.edge_elements[:, 0] == self.edge_elements[:, 1])

    @cached_property
    def neighbours(self) -> Array:
        """[elements, 3]: the element across each side; at the boundary, the element itself."""
        pair = self.edge_elements[:, 0] + self.edge_elements[:, 1]
        return np.asarray(pair[self.side_edges] - np.arange(len(self))[:, None])

    def find_edges(self, pairs: Array) -> Array:
        """The edge that joins each of [count, 2] pairs of vertices, or -1."""
        keys, wanted = self._edge_keys[0], self._key(pairs)
        index = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[index] == wanted, index, -1)

    def gradients(self, fields: Array) -> Array:
        """[elements, fields, 2], of fields that are linear between [vertices, fields] values."""
        values = fields.take(self.triangles, axis=0)
        rise = (values[:, 1] - values[:, 0])[:, :, None], (values[:, 2] - values[:, 1])[:, :, None]
        turned = rise[1] * self.sides[:, None, 0] - rise[0] * self.sides[:, None, 1]
        return np.asarray(turned[:, :, ::-1] * [-1, 1] / (2 * self.signed_areas[:, None, None]))

    def vertex_means(self, values: Array, weights: Array) -> Array:
        """[vertices, columns]: the weighted mean of [elements, columns] around each vertex."""

        def summed(column: Array) -> Array:
            return np.bincount(self.triangles.ravel(), column.repeat(3), len(self.points))

        sums = np.column_stack([summed(column * weights) for column in values.T])
        return np.asarray(sums / summed(weights)[:, None])

    def _key(self, pairs: Array) -> Array:
        low, high = np.minimum(pairs[:, 0], pairs[:, 1]), np.maximum(pairs[:, 0], pairs[:, 1])
        return np.asarray(low.astype(np.int64) * len(self.points) + high)
