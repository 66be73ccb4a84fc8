"""Steady and transient diffusion. Boundary values are [facet tags], with NaN where none is given.

A material constant is one number, or one for each cell tag.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import field, frozen

from marl_core import Array
from marl_env_afem.mesh.meshing import distance_to
from marl_env_afem.mesh.simplices import Mesh
from marl_env_afem.pde import assembly
from marl_env_afem.pde.loads import Load
from marl_env_afem.pde.problem import Balance, Equation, Solution
from marl_env_afem.pde.solvers import Solver, solver

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_HATS = np.column_stack([1 - _NODES, 1 + _NODES]) / 2  # [points, 2], along an edge


@frozen(kw_only=True, eq=False, slots=False)
class Diffusion(Equation):
    """What the two share. Where u isn't given, k ∂u/∂n = neumann + h (ambient − u)."""

    dirichlet: Array
    neumann: Array | None = None
    convection: Array | None = None  # [tags, 2]: h and the ambient value
    conductivity: Array | float = 1.0
    profile: Callable[[Array, Array], Array] | None = None
    """More flux along edges: [facets, count] values, from [facets, count, 2] points and tags."""

    def _boundary_terms(self, mesh: Mesh) -> tuple[Array, Array, Array]:
        """[facets] each: the constant flux that enters where u is 0, and h; then any profile's."""
        tags, none = mesh.facet_tags, np.zeros(len(mesh.facets))
        h, ambient = (none, none) if self.convection is None else self.convection[tags].T
        constant = h * ambient + (none if self.neumann is None else self.neumann[tags])
        if self.profile is None:
            return constant, h, np.zeros((len(tags), 1))
        return constant, h, self.profile(_HATS @ mesh.points[mesh.facets], tags)

    def _system(self, mesh: Mesh, capacity: Array) -> tuple[Solver, Array]:
        """Its solver, and the boundary's part of the right-hand side."""
        constant, h, varying = self._boundary_terms(mesh)
        matrix = assembly.diffusion_matrix(
            mesh, assembly.by_cell(mesh, self.conductivity), capacity
        )
        if h.any():
            matrix = matrix + assembly.facet_mass(mesh, h)
        right = np.zeros(len(mesh.points))
        if constant.any():
            right += assembly.facet_load(mesh, constant[:, None])[:, 0]
        if self.profile is not None:
            moments = (varying * _WEIGHTS / 2) @ _HATS * mesh.facet_areas[:, None]
            right += np.bincount(mesh.facets.ravel(), moments.ravel(), len(right))
        given = assembly.vertex_values(mesh, self.dirichlet[:, None])[:, 0]
        modes = (lambda: np.ones((len(right), 1))) if mesh.dimension == 3 else None
        return solver(matrix, given, modes=modes), right

    def _balance(self, solution: Solution, source_squares: Array) -> Balance:
        mesh = solution.mesh
        k = assembly.by_cell(mesh, self.conductivity)
        constant, h, varying = self._boundary_terms(mesh)
        shares = _WEIGHTS / 2 if self.profile else np.ones(1)
        u, mean = solution.fields[mesh.facets, 0], varying @ shares
        applied = np.where(
            np.isnan(self.dirichlet[mesh.facet_tags]), constant + mean - h * u.mean(axis=1), np.nan
        )
        variance = (varying - mean[:, None]) ** 2 @ shares + h**2 * u.var(axis=1) / (
            mesh.dimension + 1
        )
        return Balance(
            flux=k[:, None, None] * solution.gradients,
            strain=np.sqrt(k)[:, None] * solution.gradients[:, 0],
            modulus=k,
            facet_flux=applied[:, None],
            source_squares=source_squares,
            facet_variance=variance,
        )


@frozen(kw_only=True, eq=False, slots=False)
class Poisson(Diffusion):
    """−div(k ∇u) = f."""

    load: Load = field(factory=Load)
    landmarks: tuple[Array, ...] = ()  # each [sides, 2, 2]; the features are distances to them

    def solution(self, mesh: Mesh, guess: Array | None = None) -> Solution:
        solve, right = self._system(mesh, np.zeros(len(mesh)))
        u = solve(right + self.load.nodal(mesh), guess)
        return Solution(self, mesh, u[:, None], u)

    def features(self, points: Array) -> Array:
        columns: list[Any] = [distance_to(sides, points) for sides in self.landmarks]
        return np.column_stack([np.zeros((len(points), 0)), *columns])

    def forcing(self) -> Load | None:
        return self.load

    def field_balance(self, solution: Solution) -> Balance:
        return self._balance(solution, self.load.integrate(solution.mesh)[1])


@frozen(kw_only=True, eq=False, slots=False)
class Laplace(Poisson):
    """It has no load, and so no feature for one."""

    def forcing(self) -> None:
        return None


@frozen(kw_only=True, eq=False, slots=False)
class Heat(Diffusion):
    """c ∂u/∂t − div(k ∇u) = f(t), by implicit Euler. The field is the last step's."""

    loads: tuple[Load, ...]  # one for each step
    time_step: float
    capacity: Array | float = 1.0
    initial: float = 0.0
    landmarks: Array | None = None  # [count, d]; the features are distances to them

    def solution(self, mesh: Mesh, guess: Array | None = None) -> Solution:
        """Its unknowns are the last two steps' values."""
        capacity = assembly.by_cell(mesh, self.capacity) / self.time_step
        mass = assembly.diffusion_matrix(mesh, np.zeros(len(mesh)), capacity)
        solve, right = self._system(mesh, capacity)
        u: Array = np.full(len(mesh.points), self.initial)
        before = u
        for load in self.loads:
            u, before = solve(mass @ u + load.nodal(mesh) + right), u
        return Solution(self, mesh, u[:, None], np.column_stack([u, before]))

    def features(self, points: Array) -> Array:
        if self.landmarks is None:
            return super().features(points)
        return np.asarray(np.linalg.norm(points[:, None] - self.landmarks, axis=2))

    def balance(self, solution: Solution) -> Balance:
        """That of the last step, whose source is f − c ∂u/∂t."""
        mesh, steps = solution.mesh, solution.unknowns
        assert steps is not None
        stored = (steps[:, 0] - steps[:, 1])[mesh.cells] / self.time_step
        stored *= assembly.by_cell(mesh, self.capacity)[:, None]
        moments, squares = self.loads[-1].integrate(mesh)
        squares = squares - 2 * (moments * stored).sum(axis=1) + mesh.volumes * mean_square(stored)
        return self._balance(solution, squares.clip(min=0))


def mean_square(corners: Array) -> Array:
    """[elements]: of the linear function that has these [elements, corners] values."""
    count = corners.shape[1]
    return np.asarray(
        (np.square(corners).sum(axis=1) + corners.sum(axis=1) ** 2) / (count * (count + 1))
    )
