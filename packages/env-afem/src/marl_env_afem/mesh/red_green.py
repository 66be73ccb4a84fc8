"""Conforming red-green-blue refinement of triangles.

A marked element has all three edges split. Any element with a split edge has its longest
split too, which keeps every angle above half of the first mesh's smallest.
"""

import numpy as np

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.nesting import Refinement, halved_lines
from marl_env_afem.mesh.simplices import Mesh

_NO_LIMIT = 2**62


def closure(mesh: Mesh, edges: Array, limit: int = _NO_LIMIT) -> tuple[Array, int]:
    """The edges to split, [edges] bool, and the number of elements that there will then be.

    Each row of `edges` is taken in turn, with all the edges that must be split with it, until
    one would lead to more than `limit` elements.
    """
    longest = mesh.side_faces[np.arange(len(mesh)), mesh.edge_squares.argmax(axis=1)]
    return _close(np.ascontiguousarray(edges), longest, mesh.face_cells, limit)


def split_edges(mesh: Mesh, split: Array) -> Refinement:
    """`split` is a `closure`. Each split side adds one element."""
    midpoint = np.where(split, len(mesh.points) + np.cumsum(split) - 1, -1)
    by_side = midpoint[mesh.side_faces]
    total = len(mesh) + int((by_side >= 0).sum())
    cells = _children(mesh.cells, by_side, mesh.edge_squares.argmax(axis=1), total)
    lines = halved_lines(mesh.facets, midpoint[mesh.facet_faces])
    return Refinement.of(mesh, mesh.faces[split], cells, lines)


@compiled
def _close(edges: Array, longest: Array, edge_cells: Array, limit: int) -> tuple[Array, int]:
    split, size = np.zeros(len(edge_cells), np.bool_), len(longest)
    added = np.empty(len(edge_cells), np.int64)  # by the row in hand
    for row in range(len(edges)):
        count = done = 0
        for edge in edges[row]:
            if not split[edge]:
                split[edge], added[count], count = True, edge, count + 1
        grown = size
        while done < count:
            first, second = edge_cells[added[done], 0], edge_cells[added[done], 1]
            grown, done = grown + 1 + (first != second), done + 1
            for edge in (longest[first], longest[second]):
                if not split[edge]:
                    split[edge], added[count], count = True, edge, count + 1
        if grown > limit:
            split[added[:count]] = False
            break
        size = grown
    return split, size


@compiled
def _children(
    triangles: Array, midpoints: Array, longest: Array, total: int
) -> tuple[Array, Array]:
    children, parent = np.empty((total, 3), np.int64), np.empty(total, np.int64)
    at = 0
    for element in range(len(triangles)):
        k = longest[element]  # named so that the longest side is ab
        a, b, c = (
            triangles[element, k],
            triangles[element, (k + 1) % 3],
            triangles[element, (k + 2) % 3],
        )
        ab, bc, ca = (
            midpoints[element, k],
            midpoints[element, (k + 1) % 3],
            midpoints[element, (k + 2) % 3],
        )
        count = 1 + (ab >= 0) + (bc >= 0) + (ca >= 0)
        if count == 1:
            children[at] = triangles[element]
        elif count == 2:
            children[at], children[at + 1] = (a, ab, c), (ab, b, c)
        elif count == 4:
            children[at], children[at + 1] = (a, ab, ca), (ab, b, bc)
            children[at + 2], children[at + 3] = (ca, bc, c), (ab, bc, ca)
        elif bc >= 0:
            children[at], children[at + 1], children[at + 2] = (a, ab, c), (ab, b, bc), (ab, bc, c)
        else:
            children[at], children[at + 1], children[at + 2] = (ab, b, c), (a, ab, ca), (ab, c, ca)
        parent[at : at + count] = element
        at += count
    return children, parent
