import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_env_afem import triangulate
from marl_env_afem.families import FAMILIES
from marl_env_afem.flipping import flipped
from marl_env_afem.meshing import distance_to, inside, smallest_angles
from marl_env_afem.refinement import refine, refine_uniformly

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)


def lengths(mesh):
    return np.hypot(*(mesh.points[mesh.lines[:, 0]] - mesh.points[mesh.lines[:, 1]]).T)


def assert_conforming(mesh):
    """A hanging vertex would leave an edge with one element that is no boundary line."""
    assert np.bincount(mesh.side_edges.ravel()).max() <= 2
    assert sorted(mesh.find_edges(mesh.lines)) == np.flatnonzero(mesh.on_boundary).tolist()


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


def test_flips_widen_angles_within_coarse_elements():
    rng = np.random.default_rng(0)
    coarse = mesh = FAMILIES["heat"](rng).mesh
    origin = np.arange(len(mesh))
    for _ in range(4):
        refinement = refine(mesh, rng.random(len(mesh)) < 0.2)
        mesh, origin = refinement.mesh, origin[refinement.parent]
    better = flipped(mesh, origin)
    assert_conforming(better)
    np.testing.assert_allclose(np.bincount(origin, better.areas), coarse.areas)
    np.testing.assert_array_equal(np.sign(better.signed_areas), np.sign(mesh.signed_areas))
    assert smallest_angles(better).min() >= smallest_angles(mesh).min()
    assert smallest_angles(better).mean() > 1.03 * smallest_angles(mesh).mean()


def test_an_array_of_zeros_and_ones_marks_and_does_not_index():
    mesh = triangulate([SQUARE], 0.1)
    last = np.arange(len(mesh)) == len(mesh) - 1
    assert np.bincount(refine(mesh, last.astype(int)).parent)[-1] == 4
    assert len(refine(mesh, 0 * last).mesh) == len(mesh) == len(refine_uniformly(mesh, 2)) // 16


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.1, 0.6), st.floats(0.1, 0.6), st.floats(0.05, 0.3))
def test_a_holed_square_is_meshed_well(x, y, side):
    mesh = triangulate([SQUARE, side * SQUARE + [x, y]], 0.05)
    assert_conforming(mesh)
    assert mesh.areas.sum() == pytest.approx(1 - side**2)
    assert mesh.areas.max() <= 0.05
    assert np.degrees(smallest_angles(mesh).min()) >= 20
    assert np.bincount(mesh.line_tags, lengths(mesh)) == pytest.approx([1] * 4 + [side] * 4)


def test_a_sharp_corner_ends():
    mesh = triangulate([[[0, 0], [1, 0], [0.9, 0.1]]], 0.01)
    assert_conforming(mesh)
    assert mesh.areas.sum() == pytest.approx(0.05)


def test_inside_and_distance():
    sides = np.stack([SQUARE, np.roll(SQUARE, -1, axis=0)], axis=1)
    points = np.array([[0.5, 0.2], [4, 5], [-1, 0.5]])
    assert inside(sides, points).tolist() == [True, False, False]
    assert distance_to(sides, points) == pytest.approx([0.2, 5, 1])
