"""Refining a mesh of either dimension, so that it stays conforming."""

import numpy as np

from marl_core import Array
from marl_env_afem.mesh import bisection, red_green
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.simplices import Mesh

_TETRAHEDRA_PER_MARK = 2.5  # added, with those that conformity asks for; a first guess
_TRIES = 12
_NEAR_ENOUGH = 0.75  # of the growth that was asked for


def refine(mesh: Mesh, marked: Array) -> Refinement:
    """`marked` is [elements] bool. A triangle is split in four, and a tetrahedron in two."""
    marked = np.asarray(marked, bool)
    if mesh.dimension == 3:
        return bisection.bisect(mesh, marked)
    return red_green.split_edges(mesh, red_green.closure(mesh, mesh.side_faces[marked])[0])


def size_after(mesh: Mesh, marked: Array) -> int:
    if mesh.dimension == 3:
        return len(refine(mesh, marked).mesh)
    return red_green.closure(mesh, mesh.side_faces[marked])[1]


def refine_uniformly(mesh: Mesh, times: int) -> Mesh:
    """Halve every edge so many times. Each element's 2^(d · times) children lie together."""
    for _ in range(times):
        if mesh.dimension == 3:
            mesh = bisection.split_in_eight(mesh).mesh
        else:
            mesh = red_green.split_edges(mesh, np.ones(len(mesh.faces), bool)).mesh
    return mesh


def grow(mesh: Mesh, order: Array, target: int, limit: int) -> Refinement | None:
    """Refine the first elements of `order`, to about `target` elements and at most `limit`.

    It gives None if not even one split fits.
    """
    if mesh.dimension == 3:
        return _grow_tetrahedra(mesh, order, target, limit)
    split, size = red_green.closure(mesh, mesh.side_faces[order], target)
    # A whole element is too much for a tiny mesh, so try halving one.
    for element in order[:100] if size == len(mesh) else ():
        edge = mesh.side_faces[element, mesh.edge_squares[element].argmax()]
        split, size = red_green.closure(mesh, np.array([[edge]]), limit)
        if size > len(mesh):
            break
    return red_green.split_edges(mesh, split) if size > len(mesh) else None


def _grow_tetrahedra(mesh: Mesh, order: Array, target: int, limit: int) -> Refinement | None:
    """Only refining shows how far a closure spreads, so the number of marks is searched for."""
    wanted, best = max(target - len(mesh), 1), None
    too_few, too_many = 0, len(order) + 1
    guess = wanted / _TETRAHEDRA_PER_MARK
    for _ in range(_TRIES):
        if (count := min(max(int(guess), too_few + 1), too_many - 1)) <= too_few:
            break
        marked = np.zeros(len(mesh), bool)
        marked[order[:count]] = True
        refinement = bisection.bisect(mesh, marked)
        added = len(refinement.mesh) - len(mesh)
        if len(refinement.mesh) > limit or (count > 1 and _NEAR_ENOUGH * added > wanted):
            too_many = count
        elif added >= _NEAR_ENOUGH * wanted:
            return refinement
        else:
            too_few, best = count, refinement
        guess = count * (0.95 * wanted / added) ** 1.3  # later marks spread less than the first
    return best
