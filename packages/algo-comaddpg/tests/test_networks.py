import torch

from marl_algo_comaddpg.networks import Scaled
from marl_core import make_env
from marl_core.testing import ToyEnv


def test_repeated_features_weigh_as_one():
    spec = make_env(ToyEnv).spec
    x, y = torch.tensor([[1.0, -1, 1, -1], [1, 1, -1, -1]])
    model, features = Scaled(spec), torch.stack([5 * x + 3, -x, 2 * y], dim=1)
    model.fit(features)
    expected = torch.stack([x / 2**0.5, -x / 2**0.5, y], dim=1)
    torch.testing.assert_close(model.scaled(features)[:, 0], expected)
