"""Linear elasticity. Boundary values are [facet tags, d], with NaN where none is given."""

from itertools import combinations
from typing import Literal

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde import assembly
from marl_env_afem.pde.problem import Balance, Equation, Solution
from marl_env_afem.pde.solvers import solver

AXES = "xyz"
LOCKING_RATIO = 0.42  # Poisson's, above which the pressure of linear elements oscillates
_PRESSURE_SMOOTHINGS = 3


@frozen(kw_only=True, eq=False, slots=False)
class Elasticity(Equation):
    """The fields are the displacement's norm and the von Mises stress.

    A material constant, and the body force, is one value or one for each cell tag.
    """

    weights: tuple[float, ...] = (0.5, 0.5)
    dirichlet: Array  # displacements; a roller has NaN along its free direction
    neumann: Array | None = None  # tractions
    pressure: Array | None = None  # [tags], which pushes on the surface
    held: Array | None = None  # [the first vertices, d]: displacements at single points
    body_force: Array | None = None
    young: Array | float = 1.0
    poisson_ratio: Array | float = 0.3
    plane: Literal["strain", "stress"] = "strain"

    def solution(self, mesh: Mesh, guess: Array | None = None) -> Solution:
        """Its unknowns are the displacements, [vertices, d]."""
        d, right = mesh.dimension, assembly.facet_load(mesh, self._tractions(mesh))
        shares = self._body_forces(mesh).T * mesh.volumes / (d + 1)
        right += np.column_stack([mesh.vertex_sums(share) for share in shares])
        modes = (lambda: rigid_motions(mesh.points).reshape(right.size, -1)) if d == 3 else None
        matrix = assembly.elasticity_matrix(mesh, *self._moduli(mesh))
        solve = solver(matrix, self.given(mesh).ravel(), modes=modes)
        u = solve(right.ravel(), None if guess is None else guess.ravel()).reshape(-1, d)
        stress = von_mises(self.stresses(mesh, u))
        at_vertices = mesh.vertex_means(stress[:, None], mesh.volumes)
        return Solution(self, mesh, np.column_stack([np.linalg.norm(u, axis=1), at_vertices]), u)

    def given(self, mesh: Mesh) -> Array:
        """[vertices, d]: the displacements that are prescribed, and NaN for the others."""
        given = assembly.vertex_values(mesh, self.dirichlet)
        if self.held is not None:
            np.copyto(given[: len(self.held)], self.held, where=~np.isnan(self.held))
        return given

    def _moduli(self, mesh: Mesh) -> tuple[Array, Array]:
        """Lamé's λ and μ, [elements]. In plane stress, λ is the one that acts in the plane."""
        young, ratio = (assembly.by_cell(mesh, value) for value in (self.young, self.poisson_ratio))
        shear = young / (2 * (1 + ratio))
        return 2 * shear * ratio / (1 - (ratio if self.plane == "stress" else 2 * ratio)), shear

    def _tractions(self, mesh: Mesh) -> Array:
        return assembly.tractions(mesh, self.neumann, self.pressure)

    def _body_forces(self, mesh: Mesh) -> Array:
        force = np.zeros(mesh.dimension) if self.body_force is None else self.body_force
        return np.column_stack([assembly.by_cell(mesh, along) for along in force.T])

    def stresses(self, mesh: Mesh, u: Array) -> Array:
        """[elements, 3, 3], with the stress across the plane in two dimensions."""
        d, (lame, shear), gradient = mesh.dimension, self._moduli(mesh), mesh.gradients(u)
        stresses = np.zeros((len(mesh), 3, 3))
        stresses[:, :d, :d] = shear[:, None, None] * (gradient + gradient.mT)
        normal = np.arange(2 if self.plane == "stress" else 3)
        stresses[:, normal, normal] += (lame * np.einsum("eii->e", gradient))[:, None]
        return stresses

    def reported_stresses(self, mesh: Mesh, u: Array) -> Array:
        """The same, less the checkerboard in the pressure of an almost incompressible material."""
        stresses = self.stresses(mesh, u)
        locking = assembly.by_cell(mesh, self.poisson_ratio) > LOCKING_RATIO
        for tag in np.unique(mesh.cell_tags[locking]) if self.plane == "strain" else ():
            own, mean = mesh.cell_tags == tag, np.einsum("eii->e", stresses)[:, None] / 3
            smooth, weights = mean, mesh.volumes * np.where(own, 1, 1e-30)
            for _ in range(_PRESSURE_SMOOTHINGS):
                smooth = mesh.cell_means(mesh.vertex_means(smooth, weights))
            stresses[own] += (smooth - mean)[own, :, None] * np.eye(3)
        return stresses

    def features(self, points: Array) -> Array:
        """The largest imposed displacement."""
        imposed = np.nan_to_num(self.dirichlet)
        return np.broadcast_to(imposed[np.square(imposed).sum(axis=1).argmax()], points.shape)

    def balance(self, solution: Solution) -> Balance:
        mesh, d = solution.mesh, solution.mesh.dimension
        assert solution.unknowns is not None
        lame, shear = self._moduli(mesh)
        flux = self.stresses(mesh, solution.unknowns)[:, :d, :d]
        # The energy density is |dev σ|² / 2μ + (tr σ)² / d (dλ + 2μ).
        mean = np.einsum("eii->e", flux) / d
        deviator = (flux - mean[:, None, None] * np.eye(d)).reshape(len(mesh), -1)
        strain = [
            deviator / np.sqrt(2 * shear)[:, None],
            mean * np.sqrt(d / (d * lame + 2 * shear)),
        ]
        return Balance(
            flux=flux,
            strain=np.column_stack(strain),
            modulus=2 * shear + lame.clip(min=0),
            facet_flux=np.where(
                np.isnan(self.dirichlet[mesh.facet_tags]), self._tractions(mesh), np.nan
            ),
            source_squares=mesh.volumes * np.square(self._body_forces(mesh)).sum(axis=1),
        )

    def results(self, solution: Solution) -> tuple[dict[str, Array], dict[str, Array]]:
        assert solution.unknowns is not None
        stresses = self.reported_stresses(solution.mesh, solution.unknowns)
        pairs = [(0, 0), (1, 1), (2, 2), *combinations(range(solution.mesh.dimension), 2)]
        by_cell = {f"stress_{AXES[i]}{AXES[j]}": stresses[:, i, j] for i, j in pairs}
        by_cell |= {"von_mises": von_mises(stresses), "max_principal": largest_principal(stresses)}
        return {"solution": solution.unknowns}, by_cell


def von_mises(stresses: Array) -> Array:
    """[elements], from [elements, 3, 3]: √(3/2) times the norm of the deviator."""
    deviator = stresses - np.einsum("eii->e", stresses)[:, None, None] / 3 * np.eye(3)
    return np.asarray(np.sqrt(1.5 * np.einsum("eij,eij->e", deviator, deviator)))


def largest_principal(stresses: Array) -> Array:
    """[elements], from [elements, 3, 3]: the greatest tension."""
    return np.asarray(np.linalg.eigvalsh(stresses)[:, -1])


def rigid_motions(points: Array) -> Array:
    """[points, d, motions]: translations along each axis, then rotations in each plane of two."""
    count, d = points.shape
    arms = (points - points.mean(axis=0)) / np.ptp(points, axis=0).max()
    planes = list(combinations(range(d), 2))
    motions = np.zeros((count, d, d + len(planes)))
    motions[:, :, :d] = np.eye(d)
    for motion, (i, j) in enumerate(planes, d):
        motions[:, i, motion], motions[:, j, motion] = -arms[:, j], arms[:, i]
    return motions
