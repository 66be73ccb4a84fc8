"""A user's own scalar PDE, as scikit-fem's forms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import skfem
from attrs import converters, field, frozen

from marl_core import Array
from marl_env_afem.mesh.simplices import Mesh, as_mesh
from marl_env_afem.pde.problem import Problem, Solution
from marl_env_afem.pde.solvers import solver

_ELEMENTS = {
    2: (skfem.ElementTriP1, skfem.ElementTriP2),
    3: (skfem.ElementTetP1, skfem.ElementTetP2),
}
_LARGEST_DIRECT = 20_000  # unknowns in three dimensions, beyond which a factorisation is slow


@frozen(kw_only=True, eq=False, slots=False)
class FormProblem(Problem):
    """A scalar PDE from two scikit-fem forms, with u given on the whole boundary."""

    mesh: Mesh = field(default=None, converter=converters.optional(as_mesh))  # or `refine_file`'s
    bilinear: skfem.BilinearForm
    linear: skfem.LinearForm
    boundary_value: Callable[[Array], Array | float] = lambda points: 0.0
    quadrature_order: int = 4

    def solve(self, mesh: Mesh) -> Array:
        return self._solved(basis_of(as_mesh(mesh), 1, self.quadrature_order))[:, None]

    def squared_errors(self, solution: Solution) -> tuple[Array, float]:
        """The forms are opaque, so ∇u is compared with that of quadratic elements."""
        mesh, own = solution.mesh, solution.gradients[:, 0]
        basis = basis_of(mesh, 2, max(self.quadrature_order, 2))
        gap = basis.interpolate(self._solved(basis)).grad - own.T[:, :, None]
        energy = mesh.volumes @ np.square(own).sum(axis=1)
        return (np.square(gap).sum(axis=0) * basis.dx).sum(axis=1), float(energy)

    def _solved(self, basis: Any) -> Array:
        given, boundary = np.full(basis.N, np.nan), basis.get_dofs().flatten()
        given[boundary] = self.boundary_value(basis.doflocs.T[boundary])
        matrix = self.bilinear.assemble(basis).tocsr()
        matrix.setdiag(matrix.diagonal())  # so that a fixed unknown has a diagonal to keep
        iterate = (
            basis.mesh.dim() == 3
            and basis.N > _LARGEST_DIRECT
            and abs(matrix - matrix.T).max() <= 1e-12 * abs(matrix).max()
        )
        modes = (lambda: np.ones((basis.N, 1))) if iterate else None
        return solver(matrix, given, symmetric=False, modes=modes)(self.linear.assemble(basis))


def basis_of(mesh: Mesh, degree: int = 1, quadrature_order: int = 4) -> Any:
    """scikit-fem's. The first degrees of freedom follow the vertices."""
    element = _ELEMENTS[mesh.dimension][degree - 1]()
    return skfem.CellBasis(mesh.to_skfem(), element, intorder=quadrature_order)
