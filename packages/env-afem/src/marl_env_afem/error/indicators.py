"""The error indicators that a policy sees. Each is squared, and [elements, fields]."""

from functools import cached_property

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.error.residuals import flux_jumps, source_terms
from marl_env_afem.pde.problem import Balance, Solution


@frozen(eq=False, slots=False)
class Indicators:
    solution: Solution

    @cached_property
    def _balance(self) -> Balance:
        return self.solution.problem.field_balance(self.solution)

    @cached_property
    def jumps(self) -> Array:
        """Half the squared, length-weighted jumps of ∂u/∂n, and all of a Neumann side's misfit.

        Those of a quadratic solution's vertices would say little, so it gives its own estimate.
        """
        solution = self.solution
        if solution.bubbles is not None and (own := solution.problem.squared_errors(solution)):
            return own[0][:, None].repeat(solution.fields.shape[1], axis=1)
        return flux_jumps(solution.mesh, self._balance) / self._balance.modulus[:, None]

    @cached_property
    def load_terms(self) -> tuple[Array, Array]:
        """h² (∫ f)² / volume and h² ∫ f², each [elements, 1]. A narrow f raises the second."""
        mesh, load, modulus = (
            self.solution.mesh,
            self.solution.problem.forcing(),
            self._balance.modulus,
        )
        totals = load.integrate(mesh)[0].sum(axis=1) if load else np.zeros(len(mesh))
        mean_term = (totals / modulus) ** 2 * mesh.volumes ** (2 / mesh.dimension - 1)
        return mean_term[:, None], (source_terms(mesh, self._balance) / modulus)[:, None]

    @property
    def residual(self) -> Array:
        return np.asarray(self.jumps + self.load_terms[1])

    @cached_property
    def recovery(self) -> Array:
        """Zienkiewicz-Zhu, area-weighted: a gradient against the mean of those at its corners."""
        mesh, own = self.solution.mesh, self.solution.gradients
        means = mesh.cell_means(mesh.vertex_means(own.reshape(len(mesh), -1), np.ones(len(mesh))))
        return np.asarray(
            np.square(means.reshape(own.shape) - own).sum(axis=2) * mesh.volumes[:, None]
        )

    @property
    def error_scale(self) -> Array:
        """[fields]: a guess at the largest error, in each field's own units."""
        guess = np.sqrt((self.jumps + self.load_terms[0]).max(axis=0))
        size = np.abs(self.solution.fields).max(axis=0)
        return np.where(guess > 1e-9 * size, guess, np.where(size > 0, size, 1.0))
