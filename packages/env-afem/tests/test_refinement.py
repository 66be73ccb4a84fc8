import numpy as np
import pytest
from afem_samples import OUTLINE, assert_conforming, lengths
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_env_afem import triangulate
from marl_env_afem.families import FAMILIES
from marl_env_afem.meshing import smallest_angles
from marl_env_afem.refinement import refine, refine_uniformly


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
        assert (np.bincount(parent)[marked] == 4).all()
        np.testing.assert_allclose(np.bincount(parent, fine.signed_areas), mesh.signed_areas)
        offsets = fine.corners[:, :, None] - mesh.corners[parent, None]  # [child, corner, side, 2]
        sides = mesh.sides[parent, None]
        depth = sides[..., 0] * offsets[..., 1] - sides[..., 1] * offsets[..., 0]
        assert (depth / mesh.signed_areas[parent, None, None] > -1e-9).all()
        mesh = fine
    assert_conforming(mesh)
    np.testing.assert_allclose(
        np.bincount(mesh.line_tags, lengths(mesh)), np.bincount(coarse.line_tags, lengths(coarse))
    )
    assert smallest_angles(mesh).min() >= smallest_angles(coarse).min() / 2


@pytest.mark.parametrize("seed", range(3))
def test_angles_do_not_decay_under_deep_refinement(seed):
    rng = np.random.default_rng(seed)
    coarse = mesh = FAMILIES["poisson"](rng).mesh
    for _ in range(25):
        mesh = refine(mesh, np.arange(len(mesh)) == rng.choice(np.argsort(mesh.areas)[:12])).mesh
    assert mesh.areas.min() < 1e-7
    assert smallest_angles(mesh).min() >= smallest_angles(coarse).min() / 2


def test_an_array_of_zeros_and_ones_marks_and_does_not_index():
    mesh = triangulate([OUTLINE], 0.1)
    last = np.arange(len(mesh)) == len(mesh) - 1
    assert np.bincount(refine(mesh, last.astype(int)).parent)[-1] == 4
    assert len(refine(mesh, 0 * last).mesh) == len(mesh) == len(refine_uniformly(mesh, 2)) // 16
