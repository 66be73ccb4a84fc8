import numpy as np
import pytest
import skfem
from afem_samples import MANUFACTURED, NAN, SQUARE

from marl_env_afem.mesh.refinement import refine_uniformly
from marl_env_afem.pde import assembly
from marl_env_afem.pde.elasticity import Elasticity
from marl_env_afem.pde.forms import basis_of


def l2_error(mesh, values, exact):
    basis = basis_of(mesh)
    return np.sqrt(
        skfem.Functional(lambda w: (w.u - exact(*w.x)) ** 2).assemble(
            basis, u=basis.interpolate(values)
        )
    )


def order(solve, exact):
    coarse, fine = (
        l2_error(m, solve(m), exact) for m in (refine_uniformly(SQUARE, n) for n in (3, 4))
    )
    return np.log2(coarse / fine)


@pytest.mark.parametrize("name", MANUFACTURED)
def test_scalar_solvers_converge_at_second_order(name):
    problem, exact = MANUFACTURED[name]
    assert order(lambda mesh: problem.solve(mesh)[:, 0], exact) == pytest.approx(2, abs=0.1)


def test_elasticity_converges_at_second_order(monkeypatch):
    # u = (x² + y², xy) has div σ = (3λ + 7μ, 0), with λ = 15/26 and μ = 5/13.
    def on_boundary(mesh, _):
        x, y = mesh.points.T
        given = np.isin(np.arange(len(x)), mesh.facets)[:, None]
        return np.where(given, np.column_stack([x**2 + y**2, x * y]), NAN)

    monkeypatch.setattr(assembly, "vertex_values", on_boundary)
    problem = Elasticity(
        mesh=SQUARE, dirichlet=np.zeros((4, 2)), body_force=np.array([-(45 + 70) / 26, 0])
    )
    for component, exact in enumerate([lambda x, y: x**2 + y**2, lambda x, y: x * y]):
        assert order(
            lambda m, c=component: problem.solution(m).unknowns[:, c], exact
        ) == pytest.approx(2, abs=0.1)


def test_a_pulled_bar_has_the_worked_fields():
    ends, pull = np.full((4, 2), NAN), np.zeros((4, 2))
    ends[3], pull[1] = 0, (3, 0)
    fields = Elasticity(mesh=SQUARE, dirichlet=ends, neumann=pull, young=2, poisson_ratio=0).solve(
        SQUARE
    )
    np.testing.assert_allclose(
        fields, np.column_stack([1.5 * SQUARE.points[:, 0], [3] * len(fields)]), atol=1e-9
    )
