import attrs
import numpy as np
import pytest
import skfem
from skfem.helpers import dot, grad

from marl_env_afem import FormProblem, pdes, triangulate
from marl_env_afem.estimators import Solution
from marl_env_afem.families import FAMILIES
from marl_env_afem.fem import linear_basis
from marl_env_afem.loads import Load
from marl_env_afem.pdes import Elasticity, Heat, Poisson
from marl_env_afem.reference import Reference, cache_folder
from marl_env_afem.refinement import refine, refine_uniformly

SQUARE = triangulate([[[0, 0], [1, 0], [1, 1], [0, 1]]], 0.1)  # tags: bottom, right, top, left
NAN = np.nan


def wave(x, y):
    return np.sin(np.pi * x) * np.sin(np.pi * y)


@attrs.frozen(kw_only=True, eq=False)
class WaveLoad(Load):
    factor: float

    def nodal(self, mesh):
        return skfem.LinearForm(lambda v, w: self.factor * wave(*w.x) * v).assemble(
            linear_basis(mesh, order=4)
        )


def l2_error(mesh, values, exact):
    basis = linear_basis(mesh, order=4)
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


# Implicit Euler takes a wave to a multiple of itself, so only the error in space remains.
_GROWTH = 1 / (1 + 0.1 * 0.2 * 2 * np.pi**2)
MANUFACTURED = {
    "poisson": (
        Poisson(mesh=SQUARE, load=WaveLoad(factor=2 * np.pi**2), dirichlet=np.zeros(4)),
        wave,
    ),
    "neumann": (
        Poisson(
            mesh=SQUARE,
            load=Load(constant=2.0),
            dirichlet=np.array([NAN, NAN, NAN, 1]),
            neumann=np.array([0, 3.0, 0, 0]),
        ),
        lambda x, y: 1 + 5 * x - x**2,
    ),
    "heat": (
        Heat(
            mesh=SQUARE,
            loads=(WaveLoad(factor=1), WaveLoad(factor=3)),
            dirichlet=np.zeros(4),
            diffusivity=0.2,
            time_step=0.1,
        ),
        lambda x, y: (0.1 * _GROWTH + 0.3) * _GROWTH * wave(x, y),
    ),
    "laplace, from forms": (
        FormProblem(
            mesh=SQUARE,
            bilinear=skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))),
            linear=skfem.LinearForm(lambda v, _: 0 * v),
            boundary_value=lambda points: np.exp(points[:, 0]) * np.sin(points[:, 1]),
        ),
        lambda x, y: np.exp(x) * np.sin(y),
    ),
}


@pytest.mark.parametrize("name", MANUFACTURED)
def test_scalar_solvers_converge_at_second_order(name):
    problem, exact = MANUFACTURED[name]
    assert order(lambda mesh: problem.solve(mesh)[:, 0], exact) == pytest.approx(2, abs=0.1)


def test_elasticity_converges_at_second_order(monkeypatch):
    # u = (x² + y², xy) has div σ = (3λ + 7μ, 0), with λ = 15/26 and μ = 5/13.
    def on_boundary(mesh, _):
        x, y = mesh.points.T
        given = np.isin(np.arange(len(x)), mesh.lines)[:, None]
        return np.where(given, np.column_stack([x**2 + y**2, x * y]), NAN)

    monkeypatch.setattr(pdes, "vertex_values", on_boundary)
    problem = Elasticity(mesh=SQUARE, dirichlet=np.zeros((4, 2)), body_force=(-(45 + 70) / 26, 0))
    for component, exact in enumerate([lambda x, y: x**2 + y**2, lambda x, y: x * y]):
        assert order(lambda m, c=component: problem.displacement(m)[:, c], exact) == pytest.approx(
            2, abs=0.1
        )


def test_a_pulled_bar_has_the_worked_fields():
    ends, pull = np.full((4, 2), NAN), np.zeros((4, 2))
    ends[3], pull[1] = 0, (3, 0)
    fields = Elasticity(mesh=SQUARE, dirichlet=ends, neumann=pull, young=2, poisson_ratio=0).solve(
        SQUARE
    )
    np.testing.assert_allclose(
        fields, np.column_stack([1.5 * SQUARE.points[:, 0], [3] * len(fields)]), atol=1e-9
    )


@pytest.mark.parametrize(
    ("spiked", "precision", "total", "squared"),
    [(False, 1e4, 2 * np.pi * 1e-4, np.pi * 1e-4), (True, 100, 4e-4, 1e-4)],
)
def test_a_narrow_load_is_not_missed_on_a_coarse_mesh(spiked, precision, total, squared):
    load = Load(
        heights=np.ones(1),
        centres=np.array([[0.37, 0.58]]),
        precisions=precision * np.eye(2)[None],
        spiked=spiked,
    )
    nodal = load.nodal(SQUARE)
    assert (nodal.sum(), load.integrate(SQUARE)[1].sum()) == pytest.approx(
        (total, squared), rel=0.02
    )
    assert nodal @ SQUARE.points / nodal.sum() == pytest.approx([0.37, 0.58], abs=1e-3)


@pytest.mark.parametrize("family", ["poisson", "elasticity"])
def test_fast_errors_agree_with_plain_scikit_fem(family):
    rng = np.random.default_rng(0)
    problem = FAMILIES[family](rng)
    mesh, reference = problem.mesh, Reference.of(problem, 3, cache=False)
    for _ in range(2):
        refinement = refine(mesh, rng.random(len(mesh)) < 0.3)
        mesh, reference = refinement.mesh, reference.regrouped(refinement)
    fields, fine = problem.solve(mesh), refine_uniformly(problem.mesh, 3)
    errors, basis = reference.errors(mesh, fields), linear_basis(mesh)
    points = fine.centroids.T
    gaps = np.abs(
        linear_basis(fine).probes(points) @ problem.solve(fine) - basis.probes(points) @ fields
    )
    weighted = fine.areas[:, None] * gaps
    expected = [gaps.max(axis=0), weighted.sum(axis=0), (weighted * gaps).sum(axis=0)]
    np.testing.assert_allclose(
        [errors[0].max(axis=0), *errors[1:3].sum(axis=1)], expected, rtol=1e-4
    )

    # A sample on a shared side may count for either element, so each total has a range.
    owner = basis.mesh.element_finder()
    nudged = np.array(
        [owner(*(points + 1e-6 * np.array([[x], [y]]))) for x, y in ((1, 0.3), (-1, -0.3))]
    )
    sure = nudged[0] == nudged[1]
    least = np.bincount(nudged[0, sure], weighted[sure, 0], len(mesh))
    most = least + sum(np.bincount(side[~sure], weighted[~sure, 0], len(mesh)) for side in nudged)
    assert ((least * 0.999 <= errors[1, :, 0]) & (errors[1, :, 0] <= most * 1.001)).all()


def test_the_energy_error_is_what_galerkin_orthogonality_says():
    problem = Poisson(mesh=SQUARE, load=Load(constant=1.0), dirichlet=np.zeros(4))
    coarse, fine = (
        problem.load.nodal(m) @ problem.solve(m)[:, 0]
        for m in (SQUARE, refine_uniformly(SQUARE, 3))
    )
    errors = Reference.of(problem, 3, cache=False).errors(SQUARE, problem.solve(SQUARE))
    assert errors[3].sum() == pytest.approx(fine - coarse, rel=1e-4)


def test_the_cache_is_used_keyed_by_content_and_mended(tmp_path, monkeypatch):
    monkeypatch.setenv("MARL_AFEM_CACHE", str(tmp_path / "cache"))
    problem = MANUFACTURED["neumann"][0]
    expected = Reference.of(problem, 3, cache=False).samples
    assert not cache_folder().exists()
    np.testing.assert_array_equal(Reference.of(problem, 3, cache=True).samples, expected)
    (path,) = cache_folder().iterdir()
    np.savez(path, fields=0 * np.load(path)["fields"])
    assert not Reference.of(problem, 3, cache=True).samples[:, 3].any()
    assert Reference.of(attrs.evolve(problem, load=Load()), 3, cache=True).samples[:, 3].all()
    path.write_bytes(path.read_bytes()[:100])
    np.testing.assert_array_equal(Reference.of(problem, 3, cache=True).samples, expected)


def test_worked_estimators():
    # Two triangles, with u = x − y on one and 0 on the other: ∂u/∂n jumps by √2 along √2.
    mesh = attrs.evolve(
        SQUARE,
        points=SQUARE.points[:4],
        triangles=np.array([[0, 1, 2], [0, 3, 2]]),
        lines=np.array([[0, 1], [1, 2], [2, 3], [3, 0]]),
        line_tags=np.arange(4),
    )
    problem = Poisson(
        mesh=mesh,
        load=Load(constant=3.0),
        dirichlet=np.array([0, NAN, 0, NAN]),
        neumann=np.array([0, 4.0, 0, 1.0]),
    )
    solution = Solution(problem, mesh, np.array([[0.0], [1], [0], [0]]))
    assert solution.gradients.tolist() == [[[1, -1]], [[0, 0]]]
    assert solution.residual[:, 0] == pytest.approx([2 + 4.5 + (4 - 1) ** 2, 2 + 4.5 + 1])
    assert solution.recovery[:, 0] == pytest.approx([0.5 * 2 / 9] * 2)
