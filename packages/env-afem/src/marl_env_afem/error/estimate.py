"""A solution's error in the energy norm, estimated without a reference."""

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_env_afem.error.residuals import flux_jumps, recovery_errors, source_terms
from marl_env_afem.pde.problem import Solution

_RESIDUAL_SHARE = 1 / 25  # which makes it about the squared error; see benchmarks/afem_estimates.py
_EXACT = 1e-7  # a relative error that is only rounding, or the iterative solver's
_ROUNDING = 1e-13  # of the solution's values


@frozen(kw_only=True, eq=False)
class Estimate:
    squares: Array  # [elements], which add up to the squared error
    residuals: Array  # [elements]: the residual estimator's, which pick better what to refine
    energy: float  # the solution's squared norm
    densities: Array  # [elements]: that, for each unit of volume
    exact: bool

    @property
    def indicators(self) -> Array:
        """[elements]: each one's share, whose squares add up to that of `relative`."""
        return np.asarray(self.relative * np.sqrt(self.squares / (self.squares.sum() or 1)))

    @property
    def relative(self) -> float:
        """‖u − u_h‖ / ‖u‖, with ‖u‖² taken as the solution's energy plus the squared error."""
        total = float(self.squares.sum())
        return 0.0 if self.exact else float(np.sqrt(total / (self.energy + total)))


def estimate(solution: Solution) -> Estimate:
    """By recovery or, where that sees less error, by the residual.

    Recovery is the sharper, but is blind on a mesh that is too coarse to show any curvature.
    """
    mesh = solution.mesh
    if own := solution.problem.squared_errors(solution):
        (squares, energy), stiffness = own, mesh.volumes
        residual, densities = squares, np.zeros(len(mesh))
    else:
        balance = solution.problem.balance(solution)
        residual = flux_jumps(mesh, balance).sum(axis=1) + source_terms(mesh, balance)
        residual *= _RESIDUAL_SHARE
        recovery = recovery_errors(mesh, balance.strain)
        squares = max(recovery, residual, key=np.sum)
        densities = np.einsum("ec,ec->e", balance.strain, balance.strain)
        energy, stiffness = float(densities @ mesh.volumes), mesh.volumes * balance.modulus
    noise = (_ROUNDING * np.abs(solution.fields[:, 0]).max()) ** 2 * (
        stiffness / mesh.edge_squares[:, 0]
    ).sum()
    exact = bool(squares.sum() <= _EXACT**2 * energy + noise)
    return Estimate(
        squares=squares, residuals=residual, energy=energy, densities=densities, exact=exact
    )
