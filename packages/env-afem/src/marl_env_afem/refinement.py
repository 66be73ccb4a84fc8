"""Conforming red-green-blue refinement.

A marked element has all three edges split. Any element with a split edge has its longest
split too, which keeps every angle above half of the first mesh's smallest.
"""

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh import Mesh


@frozen(eq=False)
class Refinement:
    mesh: Mesh
    parent: Array  # [new elements], sorted: an element's children lie together
    midpoints_of: Array  # [added vertices, 2]; the old vertices keep their numbers


def refine(mesh: Mesh, marked: Array) -> Refinement:
    """`marked` is [elements] bool."""
    return split_edges(mesh, closure(mesh, mesh.side_edges[np.asarray(marked, bool)].ravel()))


def refine_uniformly(mesh: Mesh, times: int) -> Mesh:
    for _ in range(times):
        mesh = split_edges(mesh, np.ones(len(mesh.edges), bool)).mesh
    return mesh


def closure(mesh: Mesh, edges: Array) -> Array:
    """[edges] bool: those numbered, and all others that must be split with them."""
    return _close(edges, longest_edges(mesh), mesh.edge_elements)


def longest_edges(mesh: Mesh) -> Array:
    return np.asarray(mesh.side_edges[np.arange(len(mesh)), mesh.side_squares.argmax(axis=1)])


def size_after(mesh: Mesh, split: Array) -> int:
    """Each split side adds one element."""
    return len(mesh) + int(split[mesh.side_edges].sum())


def split_edges(mesh: Mesh, split: Array) -> Refinement:
    """`split` is a `closure`."""
    midpoint = np.where(split, len(mesh.points) + np.cumsum(split) - 1, -1)
    ends = mesh.edges[split]
    triangles, parent = _children(
        mesh.triangles,
        midpoint[mesh.side_edges],
        mesh.side_squares.argmax(axis=1),
        size_after(mesh, split),
    )
    middle = midpoint[mesh.find_edges(mesh.lines)]
    halved = middle >= 0
    lines = mesh.lines.repeat(1 + halved, axis=0)
    first_halves = (np.cumsum(1 + halved) - 2)[halved]
    lines[first_halves, 1] = lines[first_halves + 1, 0] = middle[halved]
    points = np.vstack([mesh.points, 0.5 * (mesh.points[ends[:, 0]] + mesh.points[ends[:, 1]])])
    return Refinement(
        Mesh(points, triangles, lines, mesh.line_tags.repeat(1 + halved)), parent, ends
    )


@compiled
def _close(edges: Array, longest: Array, edge_elements: Array) -> Array:
    split = np.zeros(len(edge_elements), np.bool_)
    pending = [np.int64(edge) for edge in edges]
    while pending:
        edge = pending.pop()
        if not split[edge]:
            split[edge] = True
            pending.append(longest[edge_elements[edge, 0]])
            pending.append(longest[edge_elements[edge, 1]])
    return split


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
