import attrs
import numpy as np
import pytest
from afem_samples import OUTLINE, assert_conforming
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_env_afem import triangulate
from marl_env_afem.mesh.meshing import box, smallest_angles
from marl_env_afem.mesh.refinement import refine, refine_uniformly
from marl_env_afem.mesh.simplices import shape_quality
from marl_env_afem.pde.families import FAMILIES


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sampled_from(sorted(FAMILIES)), st.integers(0, 10**6), st.floats(0.02, 0.6))
def test_refinement_conforms_tiles_and_keeps_tags_and_angles(family, seed, share):
    rng = np.random.default_rng(seed)
    coarse = mesh = FAMILIES[family](rng).mesh
    for _ in range(4):
        assert_conforming(mesh)
        marked = rng.random(len(mesh)) < share
        refinement = refine(mesh, marked)
        fine, parent = refinement.mesh, refinement.parent
        assert (np.diff(parent) >= 0).all()
        children = np.bincount(parent)[marked]
        assert (children == 4).all() if mesh.dimension == 2 else (children >= 2).all()
        np.testing.assert_allclose(np.bincount(parent, fine.signed_volumes), mesh.signed_volumes)
        outer, inner = (np.insert(c, 0, 1, axis=2).mT for c in (mesh.corners[parent], fine.corners))
        assert (np.linalg.solve(outer, inner) > -1e-9).all()  # barycentric coordinates
        mesh = fine
    assert_conforming(mesh)
    np.testing.assert_allclose(
        np.bincount(mesh.facet_tags, mesh.facet_areas),
        np.bincount(coarse.facet_tags, coarse.facet_areas),
    )
    if mesh.dimension == 2:
        assert smallest_angles(mesh).min() >= smallest_angles(coarse).min() / 2


@pytest.mark.parametrize("seed", range(3))
def test_angles_do_not_decay_under_deep_refinement(seed):
    rng = np.random.default_rng(seed)
    coarse = mesh = FAMILIES["poisson"](rng).mesh
    for _ in range(25):
        mesh = refine(mesh, np.arange(len(mesh)) == rng.choice(np.argsort(mesh.volumes)[:12])).mesh
    assert mesh.volumes.min() < 1e-7
    assert smallest_angles(mesh).min() >= smallest_angles(coarse).min() / 2


def test_an_array_of_zeros_and_ones_marks_and_does_not_index():
    mesh = triangulate([OUTLINE], 0.1)
    last = np.arange(len(mesh)) == len(mesh) - 1
    assert np.bincount(refine(mesh, last.astype(int)).parent)[-1] == 4
    assert len(refine(mesh, 0 * last).mesh) == len(mesh) == len(refine_uniformly(mesh, 2)) // 16


@pytest.mark.parametrize("seed", range(3))
def test_irregular_tetrahedra_conform_and_keep_their_shape_under_deep_refinement(seed):
    rng, cube = np.random.default_rng(seed), box((1, 1, 1), (3, 3, 3))
    coarse = mesh = attrs.evolve(cube, points=cube.points + rng.uniform(-0.06, 0.06, (64, 3)))
    for _ in range(25):
        nearest = np.argsort(np.linalg.norm(mesh.centroids - 0.3, axis=1))[:10]
        mesh = refine(mesh, np.isin(np.arange(len(mesh)), nearest)).mesh
    for fine in (mesh, refine_uniformly(coarse, 2)):
        assert_conforming(fine)
        assert fine.volumes.sum() == pytest.approx(coarse.volumes.sum())
        worst, before = (np.abs(shape_quality(m.points, m.cells)).min() for m in (fine, coarse))
        assert worst > before / 4
    assert mesh.volumes.min() < 1e-6
