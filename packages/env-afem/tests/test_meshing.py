import numpy as np
import pytest
from afem_samples import OUTLINE, assert_conforming
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_env_afem import triangulate
from marl_env_afem.mesh.meshing import distance_to, inside, smallest_angles


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.floats(0.1, 0.6), st.floats(0.1, 0.6), st.floats(0.05, 0.3))
def test_a_holed_square_is_meshed_well(x, y, side):
    mesh = triangulate([OUTLINE, side * OUTLINE + [x, y]], 0.05)
    assert_conforming(mesh)
    assert mesh.volumes.sum() == pytest.approx(1 - side**2)
    assert mesh.volumes.max() <= 0.05
    assert np.degrees(smallest_angles(mesh).min()) >= 20
    assert np.bincount(mesh.facet_tags, mesh.facet_areas) == pytest.approx([1] * 4 + [side] * 4)


def test_a_sharp_corner_ends():
    mesh = triangulate([[[0, 0], [1, 0], [0.9, 0.1]]], 0.01)
    assert_conforming(mesh)
    assert mesh.volumes.sum() == pytest.approx(0.05)


def test_inside_and_distance():
    sides = np.stack([OUTLINE, np.roll(OUTLINE, -1, axis=0)], axis=1)
    points = np.array([[0.5, 0.2], [4, 5], [-1, 0.5]])
    assert inside(sides, points).tolist() == [True, False, False]
    assert distance_to(sides, points) == pytest.approx([0.2, 5, 1])
