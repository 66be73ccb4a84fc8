"""Stokes flow in two dimensions, with Taylor and Hood's quadratic velocity and linear pressure."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen
from scipy.sparse import block_array, coo_array

from marl_core import Array
from marl_env_afem.mesh.checks import components
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde import assembly
from marl_env_afem.pde.diffusion import mean_square
from marl_env_afem.pde.problem import Equation, Solution
from marl_env_afem.pde.solvers import solver

_CORNERS = np.eye(3)  # barycentric coordinates
_MIDPOINTS = (_CORNERS + np.roll(_CORNERS, 1, axis=1)) / 2
_EDGE_SHARES = np.array([1, 1, 4]) / 6
_RESIDUAL_SHARE = 1 / 60  # which makes it about the squared error; see benchmarks/afem_estimates.py


@frozen(kw_only=True, eq=False, slots=False)
class Stokes(Equation):
    """−μ Δu + ∇p = 0 and div u = 0. The fields are the velocity's two components.

    Where no velocity is given, μ ∂u/∂n − p n = traction − pressure · n, which lets fluid leave.
    """

    weights: tuple[float, ...] = (0.5, 0.5)
    dirichlet: Array  # [tags, 2], with NaN where none is given
    inflow: Callable[[Array, Array], Array] | None = None
    """More velocity on facets: [facets, count, 2], from points of that shape and the tags."""
    neumann: Array | None = None  # [tags, 2]
    pressure: Array | None = None  # [tags]
    viscosity: float = 1.0

    def solution(self, mesh: Mesh, guess: Array | None = None) -> Solution:
        """Its unknowns are the pressures."""
        vertices, count = len(mesh.points), len(mesh.points) + len(mesh.faces)
        facet_nodes = np.column_stack([mesh.facets, vertices + mesh.facet_faces])
        given = assembly.given_values(facet_nodes, self.facet_velocities(mesh), count)
        loads = self._tractions(mesh) * mesh.facet_areas[:, None] / self.viscosity
        right = [
            np.bincount(facet_nodes.ravel(), np.outer(g, _EDGE_SHARES).ravel(), count)
            for g in loads.T
        ]
        # The pressure is solved for in units of μ over the local size, which evens out the pivots.
        shares = mesh.vertex_sums(mesh.volumes)
        laplacian, divergence = _matrices(mesh, shares**-0.5)
        matrix = block_array(
            [
                [laplacian, None, divergence[0].T],
                [None, laplacian, divergence[1].T],
                [*divergence, coo_array((np.zeros(vertices), (np.arange(vertices),) * 2))],
            ]
        ).tocsr()

        # An enclosed piece fixes no pressure level, and can't take what rounding lets in or out.
        piece, enclosed = self.pieces(mesh)
        leak = sum(part @ np.nan_to_num(u) for part, u in zip(divergence, given.T, strict=True))
        spread = (enclosed * np.bincount(piece, leak * shares**0.5) / np.bincount(piece, shares))[
            piece
        ]
        level = np.full(vertices, np.nan)
        level[np.unique(piece, return_index=True)[1][enclosed]] = 0
        found = solver(matrix, np.r_[given.T.ravel(), level], symmetric=False)(
            np.concatenate([*right, spread * shares**0.5])
        )
        u, p = (
            found[: 2 * count].reshape(2, -1).T,
            self.viscosity * found[2 * count :] * shares**-0.5,
        )
        p -= (enclosed * np.bincount(piece, p * shares) / np.bincount(piece, shares))[piece]
        return Solution(
            self, mesh, u[:vertices].copy(), p, u[vertices:] - u[mesh.faces].mean(axis=1)
        )

    def facet_velocities(self, mesh: Mesh) -> Array:
        """[facets, 3, 2]: what is given at each facet's ends and midpoint."""
        ends = mesh.points[mesh.facets]
        nodes = np.concatenate([ends, ends.mean(axis=1, keepdims=True)], axis=1)
        added = self.inflow(nodes, mesh.facet_tags) if self.inflow else np.zeros_like(nodes)
        return np.asarray(self.dirichlet[mesh.facet_tags, None] + added)

    def pieces(self, mesh: Mesh) -> tuple[Array, Array]:
        """Each vertex's connected piece, and whether each piece is without an opening."""
        piece = components(len(mesh.points), mesh.faces)
        free = np.isnan(self.dirichlet[mesh.facet_tags]) * np.abs(mesh.facet_normals)
        opening = (free.max(axis=1) > 1e-6 * mesh.facet_areas) & mesh.on_boundary[mesh.facet_faces]
        return piece, np.bincount(piece[mesh.facets[:, 0]], opening) == 0

    def _tractions(self, mesh: Mesh) -> Array:
        return assembly.tractions(mesh, self.neumann, self.pressure)

    def squared_errors(self, solution: Solution) -> tuple[Array, float]:
        """The residuals of momentum, inside elements and across edges, and that of mass."""
        mesh, p = solution.mesh, solution.unknowns
        assert p is not None
        assert solution.bubbles is not None
        u = np.concatenate(
            [solution.fields, solution.fields[mesh.faces].mean(axis=1) + solution.bubbles]
        )
        gradients = np.einsum("enc,eknd->ekcd", u[_nodes(mesh)], _slopes(mesh, _CORNERS))
        stresses = gradients - (p / self.viscosity)[mesh.cells, None, None] * np.eye(2)
        inside = mesh.volumes**2 * np.square(np.einsum("ekcd,ekd->ec", stresses, mesh.hats)).sum(
            axis=1
        )

        jumps = np.zeros((len(mesh.faces), 2, 2))  # at each edge's lower and higher vertex
        for side in range(3):
            normal, following = -2 * mesh.volumes[:, None] * mesh.hats[:, side - 1], (side + 1) % 3
            for end, other in ((side, following), (following, side)):
                higher = (mesh.cells[:, end] > mesh.cells[:, other]).astype(int)
                outflow = np.einsum("ecd,ed->ec", stresses[:, end], normal)
                np.add.at(jumps, (mesh.side_faces[:, side], higher), outflow)
        applied = self._tractions(mesh) * mesh.facet_areas[:, None] / self.viscosity
        jumps[mesh.facet_faces] -= applied[:, None]
        jumps[mesh.facet_faces] *= np.isnan(self.dirichlet[mesh.facet_tags, None])
        across = (mean_square(jumps[..., 0]) + mean_square(jumps[..., 1])) / (2 - mesh.on_boundary)

        mass = mesh.volumes * mean_square(np.einsum("ekcc->ek", gradients))
        energy = sum(
            mesh.volumes @ mean_square(part)
            for part in gradients.reshape(-1, 3, 4).transpose(2, 0, 1)
        )
        return _RESIDUAL_SHARE * (inside + across[mesh.side_faces].sum(axis=1)) + mass, float(
            energy
        )

    def results(self, solution: Solution) -> tuple[dict[str, Array], dict[str, Array]]:
        assert solution.unknowns is not None
        return {"solution": solution.fields, "pressure": solution.unknowns}, {}


def _nodes(mesh: Mesh) -> Array:
    """[elements, 6]: the corners, then the sides' midpoints, which follow the vertices."""
    return np.hstack([mesh.cells, len(mesh.points) + mesh.side_faces])


def _slopes(mesh: Mesh, places: Array) -> Array:
    """[elements, places, 6, 2]: the quadratic shape functions' gradients at barycentric places."""
    hats, shares = mesh.hats[:, None], places[:, :, None]
    sides = 4 * (shares * np.roll(hats, -1, axis=2) + np.roll(shares, -1, axis=1) * hats)
    return np.concatenate([(4 * shares - 1) * hats, sides], axis=2)


def _matrices(mesh: Mesh, pressure_units: Array) -> tuple[Any, list[Any]]:
    """∫ ∇u·∇v, and −∫ q ∂u/∂x for each axis. The midpoint rule is exact for them."""
    nodes, slopes = _nodes(mesh), _slopes(mesh, _MIDPOINTS)
    weights = mesh.volumes[:, None, None] / 3

    def assembled(local: Array, rows: Array) -> Any:
        index = np.broadcast_arrays(rows[:, :, None], nodes[:, None])
        return coo_array((local.ravel(), (index[0].ravel(), index[1].ravel()))).tocsr()

    flat = slopes.swapaxes(1, 2).reshape(len(mesh), 6, -1)
    units = weights * pressure_units[mesh.cells, None]
    divergence = [
        assembled(-units * (_MIDPOINTS.T @ slopes[..., axis]), mesh.cells) for axis in range(2)
    ]
    return assembled(weights * (flat @ flat.mT), nodes), divergence
