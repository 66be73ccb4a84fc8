"""A mesh as flat polygons, for pictures: triangles as they are, or a solid's surface or a cut."""

import numpy as np
from attrs import evolve, frozen

from marl_core import Array
from marl_env_afem.mesh.simplices import Mesh

# With corners sorted by height, the edges that a plane crosses if one, two or three are below it.
_CROSSED = np.array(
    [
        [[0, 1], [0, 2], [0, 3], [0, 3]],
        [[0, 2], [0, 3], [1, 3], [1, 2]],
        [[0, 3], [1, 3], [2, 3], [2, 3]],
    ]
)
_TOWARD_VIEWER = np.array([0.55, 0.7, 0.45])


@frozen(eq=False)
class View:
    polygons: Array  # [count, corners, 2], from back to front
    cells: Array  # [count]: the element that each shows
    axes: tuple[int, ...] = (0, 1)  # of space, along the picture's width and height

    @property
    def size(self) -> Array:
        return np.asarray(np.ptp(self.polygons, axis=(0, 1)))

    def part(self, chosen: Array) -> "View":
        return evolve(self, polygons=self.polygons[chosen], cells=self.cells[chosen])


def flat_view(mesh: Mesh, through: Array) -> View:
    """Triangles as they are. A solid is cut through a point, across the axis that shows most."""
    if mesh.dimension == 2:
        return View(mesh.corners, np.arange(len(mesh)))
    return max(
        (_cut(mesh, axis, through[axis]) for axis in (2, 1, 0)), key=lambda cut: cut.size.prod()
    )


def _cut(mesh: Mesh, axis: int, level: float) -> View:
    heights = mesh.points[mesh.cells, axis] - level
    below = (heights < 0).sum(axis=1)
    cells = np.flatnonzero((below > 0) & (below < 4))
    rising = np.take_along_axis(mesh.cells[cells], heights[cells].argsort(axis=1), axis=1)
    ends = mesh.points[rising[np.arange(len(cells))[:, None, None], _CROSSED[below[cells] - 1]]]
    low, high = ends[:, :, 0], ends[:, :, 1]
    share = (level - low[..., axis]) / (high - low)[..., axis]
    others = tuple(other for other in range(3) if other != axis)
    return View((low + share[..., None] * (high - low))[..., others], cells, others)


def surface_view(mesh: Mesh, facing: Array) -> View:
    """The boundary, seen slantwise from the side that a point lies on, with z upward."""
    outer = mesh.on_boundary[mesh.facet_faces]
    corners, normals = mesh.points[mesh.facets[outer]], mesh.facet_normals[outer]
    nearest = np.argsort(np.square(corners.mean(axis=1) - facing).sum(axis=1))[:50]
    toward = _TOWARD_VIEWER * np.where(
        normals[nearest].sum(axis=0) < -1e-9 * mesh.facet_areas.min(), -1, 1
    )
    right = np.cross([0, 0, 1], toward)
    frame = np.column_stack([right, np.cross(toward, right), toward])
    seen, front = (
        corners @ (frame / np.linalg.norm(frame, axis=0)),
        np.flatnonzero(normals @ toward > 0),
    )
    order = front[np.argsort(seen[front, :, 2].mean(axis=1))]
    return View(seen[order, :, :2], mesh.facet_sides[0][outer][order])
