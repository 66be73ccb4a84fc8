import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from torch import nn

from marl_algo_common import Saved, TargetNetwork, mlp, module_state, prepare_torch, restore_module
from marl_core import Context, EnvSpec, UsageError
from marl_core.testing import through_disk


def test_a_worked_forward_pass():
    network = mlp((2, 2, 1))
    weights = {
        "0.weight": [[1, -1], [-1, 1]],
        "0.bias": [0, 0.5],
        "2.weight": [[2, 3]],
        "2.bias": [-9],
    }
    restore_module(network, {name: np.float32(value) for name, value in weights.items()})
    assert network(torch.tensor([[3.0, 1.0], [1.0, 2.0]])).tolist() == [[-5.0], [-4.5]]


def test_a_target_network_averages_weights_and_copies_statistics():
    online = nn.Sequential(nn.BatchNorm1d(1), nn.BatchNorm1d(1))
    target = TargetNetwork(online)
    for layer in online:
        layer.weight.data[:], layer.running_mean[:] = 5, 7
    target.follow(0.25, "1")
    assert [(x.weight.item(), x.running_mean.item()) for x in target.network] == [(1, 0), (2, 7)]


def test_a_network_of_another_size_is_refused():
    with pytest.raises(
        UsageError, match=r"'0.weight' has shape \(4, 3\), and this one's has \(8, 3\)"
    ):
        restore_module(mlp((3, 8, 1)), module_state(mlp((3, 4, 1))))


def test_torchs_own_optimisers_are_saved():
    class Trained(Saved):
        saved = ("layer", "optimiser")

        def __init__(self):
            self.layer = nn.Linear(2, 1)
            self.optimiser = torch.optim.AdamW(self.layer.parameters())

        def step(self):
            self.optimiser.zero_grad()
            self.layer(torch.ones(2)).square().backward()
            self.optimiser.step()
            return self.layer.weight.tolist()

    original, twin = Trained(), Trained()
    original.step()
    twin.restore(through_disk(original.state()))
    assert twin.step() == original.step()


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_refused(device):
    spec = EnvSpec(observation=Box(0, 1), action=Box(0, 1))
    with pytest.raises(UsageError, match=f"device '{device}' can't be used"):
        prepare_torch(Context(spec=spec, device=device))
