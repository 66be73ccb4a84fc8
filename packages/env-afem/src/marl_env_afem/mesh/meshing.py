"""Coarse meshes: of polygons, by Ruppert's refinement of SciPy's Delaunay, and of boxes."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import Delaunay

from marl_core import Array
from marl_env_afem.mesh.simplices import Mesh

MIN_ANGLE = np.radians(20)
_SMALLEST = 1e-3  # of the largest area. A sharp corner of the outline can never be mended
_FRAME = np.array([[-1, -1], [2, -1], [2, 2], [-1, 2]])


def triangulate(outlines: Sequence[ArrayLike], max_area: float) -> Mesh:
    """A mesh of the first outline, less the others. Each is [corners, 2].

    The sides are numbered in order through all the outlines, and that is a line's tag.
    """
    rings = [np.asarray(outline, np.float64) for outline in outlines]
    points = np.vstack(rings)
    firsts = np.cumsum([0, *map(len, rings)])
    following = [
        first + np.roll(np.arange(len(ring)), -1)
        for first, ring in zip(firsts, rings, strict=False)
    ]
    lines = np.column_stack([np.arange(len(points)), np.concatenate(following)])
    tags: Array = np.arange(len(lines))
    outline = points[lines]
    along = np.diff(outline, axis=1)[:, 0]
    along /= np.hypot(*along.T)[:, None]
    sharp = set(lines[(along * along[lines[:, 1]]).sum(axis=1) < -0.5, 1].tolist())  # below 60°
    # Far corners keep points on a straight side off the hull, where they would make slivers.
    frame = points.min(axis=0) + np.ptp(points, axis=0).max() * _FRAME
    while True:
        crowded = _encroached(points, lines, points)
        crowded[np.arange(len(lines))[:, None], lines] = False
        line = np.flatnonzero(crowded.any(axis=1))
        if not line.size:
            triangles = Delaunay(np.vstack([points, frame])).simplices.astype(np.int64)
            triangles = triangles[(triangles < len(points)).all(axis=1)]
            triangles = triangles[inside(outline, points[triangles].mean(axis=1))]
            mesh = Mesh(points, triangles, lines, tags)
            worst = _worst_element(mesh, max_area)
            if worst is None:
                return mesh
            centre = _circumcentre(mesh.corners[worst])[None]
            line = np.flatnonzero(_encroached(points, lines, centre))
            if not line.size:
                points = np.vstack([points, centre])
                continue
        start, end = lines[line[0]]
        lines = np.vstack([lines, [len(points), end]])
        lines[line[0], 1] = len(points)
        tags = np.append(tags, tags[line[0]])
        near, far = points[[end, start] if end in sharp else [start, end]]
        share = 0.5
        if start in sharp or end in sharp:
            # Cuts at powers of two match on a sharp corner's sides, which then stop crowding.
            length = np.hypot(*(far - near))
            share = 2 ** np.round(np.log2(length / 2)) / length
        points = np.vstack([points, near + share * (far - near)])


def box(size: tuple[float, float, float], cubes: tuple[int, int, int]) -> Mesh:
    """A grid of cubes from the origin, with six tetrahedra around each one's long diagonal.

    A facet's tag is the axis that it faces.
    """
    shape = np.add(cubes, 1)
    points = np.indices(tuple(shape)).reshape(3, -1).T / cubes * size
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    origins = np.indices(cubes).reshape(3, -1).T @ strides
    paths = np.array([np.cumsum([0, *steps]) for steps in permutations(strides)])
    mesh = Mesh.of_cells(points, (origins[:, None, None] + paths).reshape(-1, 4))
    return Mesh(points, mesh.cells, mesh.facets, np.abs(mesh.facet_normals).argmax(axis=1))


def inside(sides: Array, points: Array) -> Array:
    """Which of [count, 2] points lie within [sides, 2, 2], by the parity of a ray's crossings."""
    (x0, y0), (x1, y1) = sides[:, 0].T, sides[:, 1].T
    x, y = points[:, :1], points[:, 1:]
    to_the_right = ((x1 - x0) * (y - y0) > (x - x0) * (y1 - y0)) == (y1 > y0)
    return np.asarray((((y0 > y) != (y1 > y)) & to_the_right).sum(axis=1) % 2 == 1)


def distance_to(sides: Array, points: Array) -> Array:
    """From each of [count, 2] points to the nearest of [sides, 2, 2]."""
    along, offset = sides[:, 1] - sides[:, 0], points[:, None] - sides[:, 0]
    share = (np.einsum("psd,sd->ps", offset, along) / (along**2).sum(axis=1)).clip(0, 1)
    gap = offset - share[:, :, None] * along
    return np.asarray(np.sqrt(np.einsum("psd,psd->ps", gap, gap).min(axis=1)))


def smallest_angles(mesh: Mesh) -> Array:
    two_longest = np.sort(mesh.edge_squares, axis=1)[:, 1:].prod(axis=1)
    return np.asarray(np.arcsin(2 * mesh.volumes / np.sqrt(two_longest)))


def _encroached(points: Array, lines: Array, others: Array) -> Array:
    """[lines, others] bool: in or on the circle of which the line is a diameter."""
    start, end = points[lines[:, 0], None], points[lines[:, 1], None]
    return np.asarray(
        ((others - start) * (others - end)).sum(axis=2) <= 1e-9 * ((end - start) ** 2).sum(axis=2)
    )


def _worst_element(mesh: Mesh, max_area: float) -> int | None:
    if mesh.volumes.max() > max_area:
        return int(mesh.volumes.argmax())
    angles = np.where(mesh.volumes > _SMALLEST * max_area, smallest_angles(mesh), np.inf)
    return int(angles.argmin()) if angles.min() < MIN_ANGLE else None


def _circumcentre(corners: Array) -> Array:
    arms = corners[1:] - corners[0]
    return np.asarray(corners[0] + np.linalg.solve(2 * arms, (arms**2).sum(axis=1)))
