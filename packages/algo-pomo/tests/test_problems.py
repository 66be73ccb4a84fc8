import numpy as np
import pytest

from marl_algo_pomo.problems import symmetric_views


def test_the_eight_views_differ_and_keep_distances():
    nodes = np.array([[[0.1, 0.3, 0, 1, 0, 0], [0.2, 0.9, 0.5, 0, 1, 0]]], np.float32)
    views = symmetric_views(nodes, 9)
    assert len({view.tobytes() for view in views}) == 8
    assert (views[[0, 8]] == nodes).all()
    assert (views[..., 2:] == nodes[..., 2:]).all()
    assert np.linalg.norm(views[:, 0, :2] - views[:, 1, :2], axis=1) == pytest.approx(0.37**0.5)
