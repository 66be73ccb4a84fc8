"""Refusing a problem whose boundary conditions leave its solution open."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from marl_core import Array, UsageError
from marl_env_afem.mesh.checks import components
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde import assembly
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.elasticity import AXES, Elasticity, rigid_motions
from marl_env_afem.pde.stokes import Stokes

_FREE = 1e-7  # a singular value below which a motion is not held
_BALANCED = 0.02  # of the flow through a closed boundary, which a coarse polygon may miss


def _pieces(mesh: Mesh) -> Iterator[tuple[str, Array, Array]]:
    """Each piece that hangs together by whole faces: a name for it, its vertices and its facets."""
    piece = components(len(mesh), mesh.face_cells)
    for one in range(piece.max() + 1):
        place = mesh.centroids[piece == one][0].round(6).tolist()
        name = f"the piece at {place}" if piece.any() else "the mesh"
        yield name, np.unique(mesh.cells[piece == one]), piece[mesh.facet_sides[0]] == one


def require_anchored(problem: Poisson) -> None:
    tags = problem.mesh.facet_tags
    anchored = ~np.isnan(problem.dirichlet[tags])
    if problem.convection is not None:
        anchored |= problem.convection[tags, 0] > 0
    for name, _, facets in _pieces(problem.mesh):
        if not anchored[facets].any():
            raise UsageError(
                f"The problem is singular: nothing fixes the level of u in {name}. Give one of "
                "its boundaries a value under [dirichlet], or [convection]."
            )


def require_supported(problem: Elasticity) -> None:
    mesh, d = problem.mesh, problem.mesh.dimension
    turns = (f"turn about {AXES[3 - i - j]}" for i, j in combinations(range(d), 2))
    motions = [*(f"move along {axis}" for axis in AXES[:d]), *turns]
    pinned = np.zeros(mesh.points.shape, bool) if problem.held is None else ~np.isnan(problem.held)
    for name, vertices, facets in _pieces(mesh):
        own = assembly.given_values(
            mesh.facets[facets], problem.dirichlet[mesh.facet_tags[facets], None], len(pinned)
        )
        held = rigid_motions(mesh.points[vertices])[(~np.isnan(own) | pinned)[vertices]]
        # A motion is free if the supports feel it no otherwise than those before it.
        ranks = [
            np.linalg.matrix_rank(held[:, :count], _FREE) if len(held) else 0
            for count in range(1, len(motions) + 1)
        ]
        if free := [
            motion for motion, gain in zip(motions, np.diff([0, *ranks]), strict=True) if not gain
        ]:
            raise UsageError(
                f"The problem is singular: the supports leave {name} free to "
                f"{' and to '.join(free)}. "
                "Hold more under [dirichlet]."
            )


def require_steady_flow(problem: Stokes) -> None:
    mesh = problem.mesh
    velocities, (piece, enclosed) = problem.facet_velocities(mesh), problem.pieces(mesh)
    for name, _, facets in _pieces(mesh):
        if np.isnan(velocities[facets]).all(axis=(0, 1)).any():
            raise UsageError(
                f"The problem is singular: nothing holds the fluid in {name}. Give its walls the "
                "velocity [0, 0] under [dirichlet]."
            )
    means = np.nan_to_num(velocities).mT @ np.array([1, 1, 4]) / 6
    flows = (means * mesh.facet_normals).sum(axis=1) * mesh.on_boundary[mesh.facet_faces]
    net, gross = (
        np.bincount(piece[mesh.facets[:, 0]], part)
        for part in (flows, np.abs(flows) + 1e-6 * np.abs(means).sum(axis=1) * mesh.facet_areas)
    )
    if (enclosed & (np.abs(net) > _BALANCED * gross)).any():
        raise UsageError(
            "More fluid is sent in than is let out, or the reverse, and there is no opening. "
            "Give the outlet a value under [pressure]."
        )
