"""What the environment needs of a PDE, and linear elements on scikit-fem."""

from collections.abc import Callable
from typing import Any

import numpy as np
import skfem
from attrs import frozen
from scipy.sparse.linalg import splu

from marl_core import Array
from marl_env_afem.loads import Load
from marl_env_afem.mesh import Mesh


@frozen(kw_only=True, eq=False, slots=False)
class Problem:
    """A PDE on a coarse mesh. A subclass supplies `solve`, and whatever else it knows."""

    mesh: Mesh
    weights: tuple[float, ...] = (1.0,)  # of the fields' errors

    def solve(self, mesh: Mesh) -> Array:
        """[vertices, fields], on any refinement of the coarse mesh."""
        raise NotImplementedError

    def features(self, points: Array) -> Array:
        """[count, features], at [count, 2] points: distances and the like, never coordinates."""
        return np.zeros((len(points), 0))

    def forcing(self) -> Load | None:
        """f, where the one field obeys −Δu = f. It sharpens the residual estimator."""
        return None

    def fluxes(self) -> Array | None:
        """Likewise: ∂u/∂n for each line tag, and NaN where u itself is given."""
        return None


@frozen(kw_only=True, eq=False, slots=False)
class FormProblem(Problem):
    """A scalar PDE from two scikit-fem forms, with u given on the whole boundary."""

    bilinear: skfem.BilinearForm
    linear: skfem.LinearForm
    boundary_value: Callable[[Array], Array | float] = lambda points: 0.0
    quadrature_order: int = 4

    def solve(self, mesh: Mesh) -> Array:
        basis = linear_basis(mesh, order=self.quadrature_order)
        given = np.full(len(mesh.points), np.nan)
        boundary = np.unique(mesh.edges[mesh.on_boundary])
        given[boundary] = self.boundary_value(mesh.points[boundary])
        solve = factorised(self.bilinear.assemble(basis), given, symmetric=False)
        return solve(self.linear.assemble(basis))[:, None]


def linear_basis(mesh: Mesh, *, order: int = 0, vector: bool = False) -> skfem.CellBasis:
    """Degrees of freedom follow the vertices. Order 0 is one point, exact for gradients."""
    points, triangles = np.ascontiguousarray(mesh.points.T), np.ascontiguousarray(mesh.triangles.T)
    element = skfem.ElementVector(skfem.ElementTriP1()) if vector else skfem.ElementTriP1()
    rule: dict[str, Any] = (
        {"intorder": order} if order else {"quadrature": (np.full((2, 1), 1 / 3), np.array([0.5]))}
    )
    return skfem.CellBasis(skfem.MeshTri(points, triangles, sort_t=False), element, **rule)


def factorised(matrix: Any, given: Array, *, symmetric: bool = True) -> Callable[[Array], Array]:
    """A solver for any right-hand side. `given` holds the fixed values, and NaN elsewhere."""
    free = np.flatnonzero(np.isnan(given))
    lifted = np.nan_to_num(given)
    if not free.size:
        return lambda _: lifted
    rows = matrix.tocsr()[free]
    options = {
        "permc_spec": "MMD_AT_PLUS_A",
        "diag_pivot_thresh": 0.0,
        "options": {"SymmetricMode": True},
    }
    factors = splu(rows[:, free].tocsc(), **(options if symmetric else {}))
    from_boundary = rows @ lifted

    def solve(right: Array) -> Array:
        solution = lifted.copy()
        solution[free] = factors.solve(right[free] - from_boundary)
        return solution

    return solve
