"""The surfaces behind a tetrahedral mesh's boundary and interfaces.

The facets fall into patches, which end at sharp edges and at the ends of a CAD surface. A patch is
a plane, a cylinder, a sphere, a torus or else a blend of local quadrics. A vertex on the edge
between two patches goes to where both meet.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order

from marl_core import Array
from marl_env_afem.mesh.checks import components
from marl_env_afem.mesh.geometry import STRAIGHT, Hints, Patch
from marl_env_afem.mesh.quadrics import Blended, Surface, fit_round, fit_torus
from marl_env_afem.mesh.simplices import EDGE_CORNERS, Mesh

_SECOND_ORDER_CREASE = np.radians(15)
_WIDE = 3.0  # times its neighbours' area, at which a flat piece of a patch is a face of its own
_NEWTON_STEPS = 6
_TANGENT = 3e-3  # surfaces that meet at under about 6° count as one


class Surfaces:
    def __init__(self, mesh: Mesh, hints: Hints) -> None:
        self._normals = _unit(_spanned(mesh.points[mesh.facets]))
        pairs, edges, signs = _adjacent(mesh.facets)
        self._patch_of, self.curved = _patches(mesh, hints, self._normals, pairs, edges, signs)
        self._surfaces: dict[int, Surface] = {}
        self.patches: list[Patch] = []
        for patch in np.unique(self._patch_of[self.curved]).tolist():
            facets, inner = (
                np.flatnonzero(self._patch_of == patch),
                (self._patch_of[pairs] == patch).all(axis=1),
            )
            facing = _facing(len(facets), np.searchsorted(facets, pairs[inner]), signs[inner])
            surface = _fit(mesh, hints, facets, self._normals[facets] * facing[:, None])
            self._surfaces[patch] = surface
            self.patches.append(
                Patch(facets=facets, shape=surface.shape, exact=not isinstance(surface, Blended))
            )

    def project(self, points: Array, owner: Array, facet: Array) -> Array:
        """By Newton's method, with the shortest steps that stay exactly in a point's planes."""
        keys = owner * len(self._patch_of) + self._patch_of[facet]
        firsts = np.unique(keys, return_index=True)[1]
        owner, facet = owner[firsts], facet[firsts]
        flat = ~self.curved[facet]
        planes = _outer_sums(self._normals[facet[flat]], owner[flat], len(points))
        free = np.eye(3) - np.linalg.pinv(planes, 1e-6, hermitian=True) @ planes
        free[np.abs(free) < 1e-12] = 0
        owner, patch = owner[~flat], self._patch_of[facet[~flat]]
        distances, normals = np.zeros(len(owner)), np.zeros((len(owner), 3))
        several = np.bincount(owner, minlength=len(points)) > 1
        for _ in range(_NEWTON_STEPS):
            for one in np.unique(patch).tolist():
                own = patch == one
                distances[own], normals[own] = self._surfaces[one].distances(points[owner[own]])
            normals = np.einsum("pij,pj->pi", free[owner], normals)
            pulls = np.zeros_like(points)
            np.add.at(pulls, owner, distances[:, None] * normals)
            stiffness = _outer_sums(normals, owner, len(points))
            trace = np.trace(stiffness, axis1=1, axis2=2)
            steps = pulls / np.where(trace > _TANGENT, trace, np.inf)[:, None]
            inverses = np.linalg.pinv(stiffness[several], _TANGENT, hermitian=True)
            steps[several] = np.einsum("pij,pj->pi", inverses, pulls[several]) * (
                trace[several, None] > _TANGENT
            )
            points = points - np.einsum("pij,pj->pi", free, steps)
        return points


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _spanned(corners: Array) -> Array:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _outer_sums(vectors: Array, owner: Array, count: int) -> Array:
    sums = np.zeros((count, 3, 3))
    np.add.at(sums, owner, vectors[:, :, None] * vectors[:, None])
    return sums


def _adjacent(facets: Array) -> tuple[Array, Array, Array]:
    """Facets that have an edge to themselves, and which edge of each it is: both [pairs, 2].

    The third array is 1 where the two are oriented alike, and otherwise -1.
    """
    ends = facets[:, EDGE_CORNERS[2]].reshape(-1, 2)
    _, edge, counts = np.unique(np.sort(ends) @ [ends.max() + 1, 1], False, True, True)
    places = np.flatnonzero(counts[edge] == 2)
    places = places[np.argsort(edge[places], kind="stable")].reshape(-1, 2)
    return places // 3, places % 3, np.where(ends[places[:, 0], 0] == ends[places[:, 1], 0], -1, 1)


def _facing(count: int, pairs: Array, signs: Array) -> Array:
    """[count] signs that turn a connected patch's facets the same way."""
    graph = coo_array((signs, tuple(pairs.T)), (count, count)).tocsr()
    order, before = breadth_first_order(graph, 0, directed=False)
    relative = dict(zip(map(frozenset, pairs.tolist()), signs.tolist(), strict=True))
    facing = np.ones(count)
    for facet, earlier in zip(order[1:].tolist(), before[order[1:]].tolist(), strict=True):
        facing[facet] = facing[earlier] * relative[frozenset((facet, earlier))]
    return facing


def _patches(
    mesh: Mesh, hints: Hints, normals: Array, pairs: Array, edges: Array, signs: Array
) -> tuple[Array, Array]:
    """Each facet's patch, and whether that is curved."""
    count, corners = len(normals), mesh.points[mesh.facets]
    bulging, limits = np.zeros(count, bool), hints.sharp_turns()[pairs[:, 0]]
    at_edges = normals[pairs]
    if hints.midnodes is not None:
        heights = np.einsum("fed,fd->fe", hints.midnodes - corners[:, :1], normals)
        bulging = np.abs(heights).max(axis=1) > STRAIGHT / 40 * np.sqrt(mesh.facet_areas)
        at_edges = _normals_at_midnodes(corners, hints.midnodes)[pairs, edges]
        limits = np.where(hints.entities[pairs[:, 0]] > 0, limits, _SECOND_ORDER_CREASE)
    turns = np.arccos((signs * at_edges.prod(axis=1).sum(axis=1)).clip(-1, 1))
    smooth = (turns < limits) & (np.ptp(hints.entities[pairs], axis=1) == 0)
    in_plane = smooth & (turns < STRAIGHT) & ~bulging[pairs].any(axis=1)
    piece = components(count, pairs[in_plane])  # flat ones

    if hints.midnodes is not None:
        plane = np.bincount(piece, bulging)[piece] == 0
    else:
        plane = _flat_faces(mesh, piece, pairs, smooth & ~in_plane, in_plane, edges)
    if hints.from_cad:  # a CAD surface is flat as a whole or not at all
        plane &= hints.entities == 0
    patch = components(count, pairs[in_plane | (smooth & ~plane[pairs].any(axis=1))])
    pieces = np.bincount(patch[np.unique(piece, return_index=True)[1]])[patch]
    # Without an entity, two flat pieces at a slight angle are no evidence of a curve.
    curved = (pieces > np.where(hints.entities > 0, 1, 2)) | (np.bincount(patch, bulging) > 0)[
        patch
    ]
    return np.unique(np.where(curved, count + patch, piece), return_inverse=True)[1], curved


def _flat_faces(
    mesh: Mesh, piece: Array, pairs: Array, bent: Array, in_plane: Array, edges: Array
) -> Array:
    """[facets] bool: in a flat piece that is a face, and no strip of a cylinder or a cone.

    A face has a vertex inside it, or is much wider than the pieces that it runs into.
    """
    ends = mesh.facets[pairs[in_plane, :1], EDGE_CORNERS[2][edges[in_plane, 0]]]
    size = len(mesh.points)
    inside = np.bincount(ends.ravel(), minlength=size) == np.bincount(
        mesh.facets.ravel(), None, size
    )
    areas, sides = np.bincount(piece, mesh.facet_areas), piece[pairs[bent]]
    beside = np.full(len(areas), np.inf)
    np.minimum.at(beside, sides.ravel(), areas[sides[:, ::-1]].ravel())
    wide = (areas > _WIDE * beside) & (np.bincount(piece) > 2)
    return np.asarray((wide | (np.bincount(piece, inside[mesh.facets].any(axis=1)) > 0))[piece])


def _normals_at_midnodes(corners: Array, midnodes: Array) -> Array:
    """[facets, 3, 3], of the quadratic triangle: from its edge, and from across that edge."""
    after, opposite = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1)
    sides = np.roll(midnodes, 1, axis=1) + np.roll(midnodes, -1, axis=1)
    inward = 2 * (sides - midnodes) - opposite - (corners + after) / 2
    return _unit(np.cross(after - corners, inward))


def _fit(mesh: Mesh, hints: Hints, facets: Array, normals: Array) -> Surface:
    nodes = mesh.points[mesh.facets[facets]]
    centres = nodes.mean(axis=1)
    if hints.midnodes is not None:
        nodes = np.concatenate([nodes, hints.midnodes[facets]], axis=1)
    points, index = np.unique(nodes.reshape(-1, 3), axis=0, return_inverse=True)
    if surface := fit_round(points, normals) or fit_torus(points, centres, normals):
        return surface
    rough = np.zeros_like(points)
    np.add.at(rough, index.ravel(), normals.repeat(nodes.shape[1], axis=0))
    return Blended(points, _unit(rough), centres, normals)
