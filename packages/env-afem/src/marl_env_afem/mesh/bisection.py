"""Conforming refinement of tetrahedra, by Rivara's bisection of longest edges.

A marked element is halved across its longest edge, and so is any element that has a split edge,
until none has. Ties go by vertex number, so two elements always divide a shared face alike.
"""

import numpy as np

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.simplices import EDGE_CORNERS, Mesh

_BASE = 2**31  # of an edge's key

# Corners are 0 to 3, and the midpoints of `EDGE_CORNERS` 4 to 9.
_AT_CORNERS = [[0, 4, 5, 6], [4, 1, 7, 8], [5, 7, 2, 9], [6, 8, 9, 3]]
_DIAGONALS = np.array([[4, 9], [5, 8], [6, 7]])
_RINGS = [[5, 6, 8, 7], [4, 6, 9, 7], [4, 5, 9, 8]]  # of midpoints, around each diagonal
_EIGHTHS = np.array(
    [
        [*_AT_CORNERS, *([*diagonal, ring[k], ring[k - 1]] for k in range(4))]
        for diagonal, ring in zip(_DIAGONALS.tolist(), _RINGS, strict=True)
    ]
)
_QUARTERS = np.array([[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]])


def bisect(mesh: Mesh, marked: Array) -> Refinement:
    """`marked` is [elements] bool."""
    cells, facets, ends = _bisect(mesh.points, mesh.cells, mesh.facets, marked)
    return Refinement.of(mesh, ends, _by_parent(*cells), _by_parent(*facets))


def split_in_eight(mesh: Mesh) -> Refinement:
    """Halve every edge. Each element's inner octahedron is cut along its shortest diagonal."""
    base = len(mesh.points)
    keys, edges = np.unique(
        np.sort(mesh.cells[:, EDGE_CORNERS[3]]) @ [base, 1], return_inverse=True
    )
    ends = np.column_stack(np.divmod(keys, base))
    nodes = np.hstack([mesh.cells, base + edges.reshape(-1, 6)])
    across = np.diff(mesh.points[ends].sum(axis=1)[nodes[:, _DIAGONALS] - base], axis=2)
    pattern = _EIGHTHS[np.square(across).sum(axis=(2, 3)).argmin(axis=1)]
    cells = np.take_along_axis(nodes, pattern.reshape(len(mesh), -1), axis=1).reshape(-1, 4)
    middles = base + np.searchsorted(keys, np.sort(mesh.facets[:, EDGE_CORNERS[2]]) @ [base, 1])
    facets = np.hstack([mesh.facets, middles])[:, _QUARTERS].reshape(-1, 3)
    return Refinement.of(
        mesh, ends, (cells, np.arange(len(cells)) // 8), (facets, np.arange(len(facets)) // 4)
    )


def _by_parent(simplices: Array, parent: Array) -> tuple[Array, Array]:
    order = np.argsort(parent, kind="stable")
    return simplices[order], parent[order]


@compiled
def _doubled(array: Array) -> Array:
    return np.concatenate((array, array))


@compiled
def _key(a: int, b: int) -> int:
    return min(a, b) * _BASE + max(a, b)


@compiled
def _longest(points: Array, simplices: Array, row: int) -> tuple[int, int]:
    """The two corners of its longest edge."""
    best, best_key, first, second = -1.0, -1, 0, 0
    for i in range(simplices.shape[1]):
        for j in range(i):
            a, b, square = simplices[row, i], simplices[row, j], 0.0
            for axis in range(3):
                square += (points[a, axis] - points[b, axis]) ** 2
            if square > best or (square == best and _key(a, b) > best_key):
                best, best_key, first, second = square, _key(a, b), i, j
    return first, second


@compiled
def _halve(
    simplices: Array, parent: Array, row: int, new: int, ends: tuple[int, int], middle: int
) -> None:
    """Both halves keep the orientation."""
    for corner in range(simplices.shape[1]):
        simplices[new, corner] = simplices[row, corner]
    parent[new] = parent[row]
    simplices[row, ends[0]] = simplices[new, ends[1]] = middle


@compiled
def _bisect(
    points: Array, cells: Array, facets: Array, marked: Array
) -> tuple[tuple[Array, Array], tuple[Array, Array], Array]:
    parent: Array
    ends: Array
    touched: Array
    facet_parent: Array
    old_vertices = vertices = len(points)
    count, cells, parent = len(cells), cells.copy(), np.arange(len(cells))
    points, ends = points.copy(), np.empty((len(points), 2), np.int64)
    midpoints = {-1: -1}
    # The sweep in which an edge at each vertex was last split. Older ones hang nowhere any more.
    touched, sweep, changed = np.full(len(points), -2), 0, True
    while changed:
        changed, row, wanted = False, 0, sweep == 0 and marked[0]
        while row < count:
            for i in range(4):
                for j in range(i):
                    a, b = cells[row, i], cells[row, j]
                    if not wanted and min(touched[a], touched[b]) >= sweep - 1:
                        wanted = _key(a, b) in midpoints
            if not wanted:
                row += 1
                wanted = sweep == 0 and row < len(marked) and marked[row]
                continue
            corners = _longest(points, cells, row)
            a, b = cells[row, corners[0]], cells[row, corners[1]]
            if _key(a, b) not in midpoints:
                if vertices == len(points):
                    points, ends, touched = _doubled(points), _doubled(ends), _doubled(touched)
                for axis in range(3):
                    points[vertices, axis] = 0.5 * (points[a, axis] + points[b, axis])
                ends[vertices, 0], ends[vertices, 1], midpoints[_key(a, b)] = a, b, vertices
                vertices, changed = vertices + 1, True
            middle = midpoints[_key(a, b)]
            for corner in range(4):  # its halves may have edges that were split long ago
                touched[cells[row, corner]] = sweep
            touched[middle] = sweep
            if count == len(cells):
                cells, parent = _doubled(cells), _doubled(parent)
            _halve(cells, parent, row, count, corners, middle)
            count, wanted = count + 1, False
        sweep += 1

    facet_count, facets, facet_parent, row = len(facets), facets.copy(), np.arange(len(facets)), 0
    while row < facet_count:
        corners = _longest(points, facets, row)
        key = _key(facets[row, corners[0]], facets[row, corners[1]])
        if key not in midpoints:
            row += 1
            continue
        if facet_count == len(facets):
            facets, facet_parent = _doubled(facets), _doubled(facet_parent)
        _halve(facets, facet_parent, row, facet_count, corners, midpoints[key])
        facet_count += 1
    return (
        (cells[:count], parent[:count]),
        (facets[:facet_count], facet_parent[:facet_count]),
        ends[old_vertices:vertices].copy(),
    )
