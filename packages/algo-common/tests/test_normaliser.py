import numpy as np
import pytest
import torch

from marl_algo_common import Normaliser


def test_moments_match_the_whole_and_wait_for_commit():
    x = np.float32(1000 + np.random.default_rng(0).normal(size=(50, 2)) * [3, 0])
    normaliser = Normaliser(2)
    for part in np.split(x, [1, 1, 21]):
        normaliser.observe(part)
    assert (normaliser(torch.tensor(x)) == 10).all()
    normaliser.commit()
    assert normaliser.mean.tolist() == pytest.approx(x.mean(axis=0))
    assert normaliser.std.tolist() == [pytest.approx(x[:, 0].std(), rel=1e-5), 1]


def test_repeated_features_weigh_as_one_for_each_agent():
    x, y = np.float32([[1, -1, 1, -1], [1, 1, -1, -1]])
    features = np.stack([5 * x + 3, -x, 2 * y, x, y, 0 * y], axis=1).reshape(8, 3)
    normaliser = Normaliser(3, agents=2)
    normaliser.observe(features)
    normaliser.commit(features)
    expected = np.stack([x / 2**0.5, -x / 2**0.5, y, x, y, 0 * y], axis=1).reshape(8, 3)
    assert normaliser(torch.tensor(features)).numpy() == pytest.approx(expected)
