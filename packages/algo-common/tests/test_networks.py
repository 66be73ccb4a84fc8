import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from marl_algo_common import Mlp, module_state, prepare_torch, restore_module, soft_update
from marl_core import Context, EnvSpec, UsageError


def mlp(*sizes):
    return Mlp(sizes, ["relu"] * (len(sizes) - 2), torch.Generator().manual_seed(0))


def test_a_worked_forward_pass():
    network = mlp(2, 2, 1)
    weights = {"weight0": [[1, -1], [-1, 1]], "bias0": [0, 0.5], "weight1": [[2, 3]], "bias1": [-9]}
    restore_module(network, {name: np.float32(value) for name, value in weights.items()})
    assert network(torch.tensor([[3.0, 1.0], [1.0, 2.0]])).tolist() == [[-5.0], [-4.5]]


def test_a_frozen_pass_reaches_only_its_input():
    network, x = mlp(3, 8, 1), torch.ones(2, 3, requires_grad=True)
    network(x, frozen=True).sum().backward()
    assert x.grad.abs().sum() > 0
    assert all(parameter.grad is None for parameter in network.parameters())


def test_building_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    mlp(3, 8, 1)
    assert torch.equal(torch.get_rng_state(), before)


def test_soft_update():
    target = torch.tensor([1.0, 0.0])
    soft_update([target], [torch.tensor([5.0, 8.0])], 0.25)
    assert target.tolist() == [2.0, 2.0]


def test_a_network_of_another_size_is_refused():
    with pytest.raises(
        UsageError, match=r"'weight0' has shape \(4, 3\), and this one's has \(8, 3\)"
    ):
        restore_module(mlp(3, 8, 1), module_state(mlp(3, 4, 1)))


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_refused(device):
    spec = EnvSpec(observation=Box(0, 1), action=Box(0, 1))
    with pytest.raises(UsageError, match=f"device '{device}' can't be used"):
        prepare_torch(Context(spec=spec, device=device))
