import attrs
import numpy as np
import pytest
from afem_samples import MANUFACTURED, SQUARE

from marl_env_afem.error.reference import Reference, cache_folder
from marl_env_afem.mesh.refinement import refine, refine_uniformly
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.families import FAMILIES
from marl_env_afem.pde.forms import basis_of
from marl_env_afem.pde.loads import Load


@pytest.mark.parametrize("family", ["poisson", "elasticity"])
def test_fast_errors_agree_with_plain_scikit_fem(family):
    rng = np.random.default_rng(0)
    problem = FAMILIES[family](rng)
    mesh, reference = problem.mesh, Reference.of(problem, 3, cache=False)
    for _ in range(2):
        refinement = refine(mesh, rng.random(len(mesh)) < 0.3)
        mesh, reference = refinement.mesh, reference.regrouped(refinement)
    fields, fine = problem.solve(mesh), refine_uniformly(problem.mesh, 3)
    errors, basis = reference.errors(problem.solution(mesh)), basis_of(mesh)
    points = fine.centroids.T
    gaps = np.abs(
        basis_of(fine).probes(points) @ problem.solve(fine) - basis.probes(points) @ fields
    )
    weighted = fine.volumes[:, None] * gaps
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
    errors = Reference.of(problem, 3, cache=False).errors(problem.solution(SQUARE))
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
    content = path.read_bytes()
    for index in (*range(0, 200, 9), *range(-90, -1, 5)):
        path.write_bytes(content[:index] + bytes([content[index] ^ 9]) + content[index + 1 :])
        np.testing.assert_array_equal(Reference.of(problem, 3, cache=True).samples, expected)
    for arrays in ({"fields": np.zeros((3, 1))}, {"other": np.zeros(3)}):
        np.savez(path, **arrays)
        np.testing.assert_array_equal(Reference.of(problem, 3, cache=True).samples, expected)
