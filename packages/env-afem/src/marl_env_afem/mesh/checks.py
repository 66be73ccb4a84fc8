"""Whether a user's cells make a mesh that can be solved on."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from marl_core import Array, UsageError
from marl_env_afem.mesh.simplices import SIDE_CORNERS, Mesh

CELL_NAMES = {2: ("triangle", "triangles", "area"), 3: ("tetrahedron", "tetrahedra", "volume")}


def require_sound(source: object, mesh: Mesh) -> None:
    """`source` names the mesh in errors."""
    d, (one, several, measure) = mesh.dimension, CELL_NAMES[mesh.dimension]
    longest = np.sqrt(mesh.edge_squares.max(axis=1))
    rounding = 1e-12 * longest + 4e-16 * mesh.cell_means(np.abs(mesh.points).max(axis=1))
    if (flat := np.flatnonzero(mesh.volumes <= longest ** (d - 1) * rounding)).size:
        corners = mesh.points[mesh.cells[flat[0]]].tolist()
        raise UsageError(f"{source} has a {one} of zero {measure}, with corners {corners}.")
    # Two cells on either side of a face orient it in opposite ways.
    sides = mesh.cells[:, SIDE_CORNERS[d]]
    turn = np.sign(mesh.signed_volumes)[:, None] * (-1) ** (d * np.arange(d + 1))
    for i in range(d):
        for j in range(i):
            turn = turn * np.sign(sides[..., i] - sides[..., j])
    faces = mesh.side_faces.ravel()
    overlapping = (np.bincount(faces) > 2) | (np.abs(np.bincount(faces, turn.ravel())) > 1)
    if overlapping.any():
        place = mesh.points[mesh.faces[overlapping.argmax()]].tolist()
        raise UsageError(f"{source} has {several} that overlap, at the side {place}.")
    if (hanging := _hanging_vertex(mesh)) is not None:
        raise UsageError(
            f"{source} is not conforming: the vertex at {hanging.tolist()} lies in the middle of "
            f"another {one}'s side."
        )


def has_unmerged_vertices(mesh: Mesh) -> bool:
    """A crack, or cells that were never joined."""
    ends = mesh.points[np.unique(mesh.faces[mesh.on_boundary])]
    nearest = KDTree(ends).query(ends, 2)[0][:, 1]
    return bool((nearest <= 1e-9 * np.sqrt(mesh.edge_squares.min())).any())


def components(count: int, pairs: Array) -> Array:
    """[count]: which connected piece each item is in, where [links, 2] pairs are joined."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _hanging_vertex(mesh: Mesh) -> Array | None:
    """A vertex of the boundary that lies on a side of it, and is none of that side's corners."""
    faces = mesh.faces[mesh.on_boundary]
    vertices, corners = mesh.points[np.unique(faces)], mesh.points[faces]
    centres = corners.mean(axis=1)
    reach = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
    near = KDTree(vertices).query_ball_point(centres, 0.998 * reach)
    face = np.arange(len(faces)).repeat([len(found) for found in near])
    candidates = vertices[np.concatenate(near).astype(int)]
    arms, offset = corners[:, 1:] - corners[:, :1], candidates - corners[face, 0]
    shares = np.einsum("cd,cdk->ck", offset, np.linalg.pinv(arms)[face])
    gap = np.linalg.norm(offset - np.einsum("ck,ckd->cd", shares, arms[face]), axis=1)
    shares = np.column_stack([shares, 1 - shares.sum(axis=1)])
    on_it = (gap < 2e-7 * reach[face]) & (shares.min(axis=1) > -1e-7) & (shares.max(axis=1) < 0.999)
    return candidates[on_it][0] if on_it.any() else None
