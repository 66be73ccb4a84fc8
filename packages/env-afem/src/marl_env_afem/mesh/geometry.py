"""The true shape behind a coarse mesh's facets, and moving new vertices onto it."""

from typing import Protocol

import numpy as np
from attrs import evolve, frozen
from scipy.sparse import coo_array

from marl_core import Array
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.simplices import EDGE_CORNERS, Mesh, shape_quality

STRAIGHT = 1e-3
"""A turn of fewer radians is rounding, as in a file that was written with few digits."""
SHARP_TURNS = np.radians([35, 55, 100])
"""The least turn that is a corner: unaided, within a tagged entity, and within a CAD entity."""

_KEPT_QUALITY = 0.4  # the least share of an element's shape quality that a move may leave
_POOR = 0.05  # a quality that no move may go below, unless the element was already worse
_SPREADING = 12


@frozen(kw_only=True, eq=False)
class Hints:
    """What a file says of its facets' true shape."""

    entities: Array  # [facets]: the CAD curve or surface that each lies on; 0 where unknown
    from_cad: bool = False  # the entities are a CAD model's, and no mere tags
    midnodes: Array | None = None  # [facets, edges of a facet, d], in a second-order mesh

    def sharp_turns(self) -> Array:
        """[facets]"""
        return np.where(self.entities > 0, SHARP_TURNS[1 + self.from_cad], SHARP_TURNS[0])


@frozen(kw_only=True, eq=False)
class Patch:
    """Facets that make up one smooth, curved piece."""

    facets: Array
    shape: str  # such as "a circular arc of radius 10"
    exact: bool  # it is a recognised shape, and no interpolation


class Geometry(Protocol):
    patches: list[Patch]
    curved: Array  # [coarse facets] bool

    def project(self, points: Array, owner: Array, facet: Array) -> Array:
        """[points, d] on the true shape. Point `owner[i]` lies on the coarse facet `facet[i]`."""


def snapped(refinement: Refinement, geometry: Geometry, due: Array) -> tuple[Mesh, Array]:
    """The mesh with the `due` vertices, [vertices] bool, on the true shape; and those that aren't.

    `refinement` is of the coarse mesh. A vertex that would crush an element first takes its inner
    neighbours along. If that isn't enough, it goes part of the way, and stays due.
    """
    mesh = refinement.mesh
    curved = np.zeros(len(mesh.points), bool)
    curved[mesh.facets[geometry.curved[refinement.facet_parent]]] = True
    vertices = np.flatnonzero(due & curved)
    if not vertices.size:
        return mesh, np.zeros_like(due)
    facet, corner = np.nonzero((due & curved)[mesh.facets])
    owner = np.searchsorted(vertices, mesh.facets[facet, corner])
    goals = geometry.project(mesh.points[vertices], owner, refinement.facet_parent[facet])
    shifts = np.zeros_like(mesh.points)
    shifts[vertices] = goals - mesh.points[vertices]
    wanted = shifts[vertices]
    if (crushed := _crushed(mesh, shifts)).any():
        shifts = _spread(mesh, shifts, crushed)
    while (crushed := _crushed(mesh, shifts)).any():
        shifts[crushed] *= 0.5
        shifts[np.abs(shifts).max(axis=1) < 1e-3 * np.abs(wanted).max() * crushed] = 0
    still_due = np.zeros_like(due)
    still_due[vertices] = (shifts[vertices] != wanted).any(axis=1)
    return evolve(mesh, points=mesh.points + shifts), still_due


def gap_volumes(refinement: Refinement, geometry: Geometry) -> Array:
    """[elements]: about how much lies between each element's facets and the true shape."""
    mesh = refinement.mesh
    facets = np.flatnonzero(geometry.curved[refinement.facet_parent])
    centres = mesh.points[mesh.facets[facets]].mean(axis=1)
    goals = geometry.project(centres, np.arange(len(facets)), refinement.facet_parent[facets])
    gaps = np.abs(((goals - centres) * mesh.facet_normals[facets]).sum(axis=1))
    return np.bincount(mesh.facet_sides[0][facets], 0.7 * gaps, len(mesh))


def _crushed(mesh: Mesh, shifts: Array) -> Array:
    """[vertices] bool: the corners of the elements that these shifts would spoil."""
    cells = mesh.cells[np.asarray(shifts.any(axis=1))[mesh.cells].any(axis=1)]
    before = shape_quality(mesh.points, cells)
    after = shape_quality(mesh.points + shifts, cells) * np.sign(before)
    least = np.maximum(_KEPT_QUALITY * np.abs(before), np.minimum(0.9 * np.abs(before), _POOR))
    crushed = np.zeros(len(mesh.points), bool)
    crushed[cells[after < least]] = True
    return crushed


def _spread(mesh: Mesh, shifts: Array, near: Array) -> Array:
    """Inner vertices within three edges of `near` follow, as if edges were springs."""
    for _ in range(3):
        cells = mesh.cells[near[mesh.cells].any(axis=1)]
        inner, near = near, np.bincount(cells.ravel(), minlength=len(near)) > 0
    inner = inner.copy()
    inner[mesh.facets] = False
    a, b = cells[:, EDGE_CORNERS[mesh.dimension]].reshape(-1, 2).T
    stiffness = 1 / np.square(mesh.points[a] - mesh.points[b]).sum(axis=1)
    springs = coo_array((np.tile(stiffness, 2), (np.r_[a, b], np.r_[b, a])), (len(near),) * 2)
    springs, shifts = springs.tocsr()[np.flatnonzero(inner)], shifts.copy()
    for _ in range(_SPREADING):
        shifts[inner] = springs @ shifts / springs.sum(axis=1)[:, None]
    return shifts
