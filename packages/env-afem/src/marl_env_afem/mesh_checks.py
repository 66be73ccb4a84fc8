"""Whether a user's triangles make a mesh that can be solved on."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from marl_core import Array, UsageError
from marl_env_afem.mesh import Mesh


def plane_points(path: Path, points: Array) -> Array:
    points = points.astype(np.float64)
    if not np.isfinite(points).all():
        raise UsageError(f"{path} has a coordinate that is not a finite number.")
    spans = np.ptp(points, axis=0)
    if spans[2:].any() and spans[2] > 1e-9 * spans.max() + 1e-14 * np.abs(points[:, 2]).max():
        raise UsageError(f"{path} is not flat: z varies by {spans[2]:.3g}. Lay it in the xy-plane.")
    return np.ascontiguousarray(points[:, :2])


def require_sound(path: Path, mesh: Mesh) -> None:
    longest = np.sqrt(mesh.side_squares.max(axis=1))
    rounding = 1e-12 * longest + 4e-16 * np.abs(mesh.corners).max(axis=(1, 2))
    if (flat := np.flatnonzero(mesh.areas <= longest * rounding)).size:
        raise UsageError(
            f"{path} has a triangle of zero area, with corners {mesh.corners[flat[0]].tolist()}."
        )
    # Two triangles that lie on either side of an edge go along it in opposite directions.
    ahead = (
        np.sign(mesh.triangles[:, [1, 2, 0]] - mesh.triangles) * np.sign(mesh.signed_areas)[:, None]
    )
    edges = mesh.side_edges.ravel()
    overlapping = (np.bincount(edges) > 2) | (np.abs(np.bincount(edges, ahead.ravel())) > 1)
    if overlapping.any():
        ends = mesh.points[mesh.edges[overlapping.argmax()]].tolist()
        raise UsageError(f"{path} has triangles that overlap, at the edge {ends}.")
    if (hanging := _hanging_vertex(mesh)) is not None:
        raise UsageError(
            f"{path} is not conforming: the vertex at {hanging.tolist()} lies in the middle of "
            "another triangle's side."
        )


def has_unmerged_vertices(mesh: Mesh) -> bool:
    """A crack, or triangles that were never joined."""
    ends = mesh.points[np.unique(mesh.edges[mesh.on_boundary])]
    return bool(
        (KDTree(ends).query(ends, 2)[0][:, 1] <= 1e-9 * np.sqrt(mesh.side_squares.min())).any()
    )


def _hanging_vertex(mesh: Mesh) -> Array | None:
    edges = mesh.edges[mesh.on_boundary]
    vertices, (start, end) = mesh.points[np.unique(edges)], mesh.points[edges.T]
    lengths = np.hypot(*(end - start).T)
    near = KDTree(vertices).query_ball_point((start + end) / 2, 0.499 * lengths)
    edge = np.arange(len(edges)).repeat([len(found) for found in near])
    candidates = vertices[np.concatenate(near).astype(int)]
    offset, along = candidates - start[edge], (end - start)[edge]
    on_it = (
        np.abs(offset[:, 0] * along[:, 1] - offset[:, 1] * along[:, 0]) < 1e-7 * lengths[edge] ** 2
    )
    return candidates[on_it][0] if on_it.any() else None
