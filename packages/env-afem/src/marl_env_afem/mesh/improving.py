"""Mending the thin triangles that refinement leaves, by flipping edges and moving vertices."""

import numpy as np
from attrs import evolve

from marl_core import Array
from marl_env_afem.compiling import compiled
from marl_env_afem.mesh.simplices import Mesh

_FLIP_SWEEPS = 6
_MOVES = 2


def improved(mesh: Mesh, labels: Array, movable: Array) -> Mesh:
    """The same elements by number, nearer to equilateral.

    No edge flips, and no vertex moves, on a facet or between elements of different `labels`,
    [elements]. So every tag still holds. Of the other vertices, the `movable` ones move.
    """
    first, second = mesh.face_cells.T
    held = labels[first] != labels[second]
    held[mesh.facet_faces] = True
    movable = movable.copy()
    movable[mesh.faces[held]] = False
    points, cells = mesh.points.copy(), mesh.cells.copy()
    across = np.where(held[mesh.side_faces], -1, mesh.neighbours)
    _flip(points, cells, across)
    for _ in range(_MOVES if movable.any() else 0):
        _move(points, cells, movable)
        _flip(points, cells, across)
    return evolve(mesh, points=points, cells=cells)


@compiled
def _cross_and_dot(points: Array, apex: int, a: int, b: int) -> tuple[float, float]:
    """Of the arms from an apex to two vertices."""
    ax, ay = points[a, 0] - points[apex, 0], points[a, 1] - points[apex, 1]
    bx, by = points[b, 0] - points[apex, 0], points[b, 1] - points[apex, 1]
    return ax * by - ay * bx, ax * bx + ay * by


@compiled
def _flip(points: Array, cells: Array, across: Array) -> None:
    """Lawson's flips, in place: an edge flips if the two angles that face it sum to over π.

    `across` is the element beyond each side, or -1 where the side must stay.
    """
    for _ in range(_FLIP_SWEEPS):
        flips = 0
        for one in range(len(cells)):
            for side in range(3):
                other = across[one, side]
                if other < one:
                    continue
                a, b, c = cells[one, side], cells[one, (side + 1) % 3], cells[one, (side + 2) % 3]
                far = 0
                while cells[other, far] == a or cells[other, far] == b:
                    far += 1
                d = cells[other, far]
                (sine_c, cosine_c), (sine_d, cosine_d) = (
                    _cross_and_dot(points, c, a, b),
                    _cross_and_dot(points, d, a, b),
                )
                if cosine_c * abs(sine_d) + cosine_d * abs(sine_c) >= -1e-6 * abs(sine_c * sine_d):
                    continue
                beyond_bc, beyond_ca = across[one, (side + 1) % 3], across[one, (side + 2) % 3]
                beyond_ad, beyond_db = across[other, (far + 2) % 3], across[other, far]
                if cells[other, (far + 1) % 3] == a:
                    beyond_ad, beyond_db = beyond_db, beyond_ad
                cells[one], across[one] = (a, d, c), (beyond_ad, other, beyond_ca)
                cells[other], across[other] = (d, b, c), (beyond_db, beyond_bc, one)
                for k in range(3):
                    if beyond_ad >= 0 and across[beyond_ad, k] == other:
                        across[beyond_ad, k] = one
                    if beyond_bc >= 0 and across[beyond_bc, k] == one:
                        across[beyond_bc, k] = other
                flips += 1
        if not flips:
            break


@compiled
def _move(points: Array, cells: Array, movable: Array) -> None:
    """Each vertex to the mean of its neighbours, in place, unless that would crush a cell."""
    shifts, counts = np.zeros_like(points), np.zeros(len(points))
    areas = np.empty(len(cells))
    for cell in range(len(cells)):
        areas[cell] = _cross_and_dot(points, cells[cell, 0], cells[cell, 1], cells[cell, 2])[0]
        for k in range(3):
            own, a, b = cells[cell, k], cells[cell, (k + 1) % 3], cells[cell, (k + 2) % 3]
            counts[own] += 2
            for axis in range(2):
                shifts[own, axis] += points[a, axis] + points[b, axis] - 2 * points[own, axis]
    before, moved = points.copy(), movable.copy()
    for vertex in np.flatnonzero(movable):
        for axis in range(2):
            points[vertex, axis] += shifts[vertex, axis] / counts[vertex]
    undone = True
    while undone:
        undone = False
        for cell in range(len(cells)):
            area = _cross_and_dot(points, cells[cell, 0], cells[cell, 1], cells[cell, 2])[0]
            if area / areas[cell] < 0.4:
                for vertex in cells[cell]:
                    undone |= moved[vertex]
                    points[vertex], moved[vertex] = before[vertex], False
