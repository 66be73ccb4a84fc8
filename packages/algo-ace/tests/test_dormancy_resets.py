import pytest
import torch
from torch import nn

from marl_algo_ace import DormancyResets, ResetSettings
from marl_algo_ace import dormancy_resets as resets
from marl_algo_common import Adam, TrainedNetwork, Update
from marl_core import Context
from marl_core.toolkit import TorchGenerator

T = torch.tensor


def network():
    with TorchGenerator(0):
        layers = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4), nn.Linear(4, 2))
    for layer in layers:
        layer.bias.data.fill_(1)
    return layers


def dormant(*gradients):
    weights = nn.ParameterList(map(torch.zeros_like, gradients))
    for weight, gradient in zip(weights, gradients, strict=True):
        weight.grad = gradient
    masks = resets.dormant_neurons(TrainedNetwork(weights, None, output_heads=2), 0.05)
    return [mask.tolist() for mask in masks.values()]


def test_worked_dormancy():
    hidden = T([[3.0, 4.0], [0.06, 0.08], [0.0, 0.11], [3.0, 0.0]])  # the bar is 0.1026
    heads = T([[100.0], [1.0], [0.01], [0.01]])  # log σ's small gradients are normal for it
    assert dormant(hidden, heads) == [[False, True, False, False]] * 2


def test_convolutions_without_any_gradient_are_dormant():
    assert dormant(torch.zeros(4, 3, 2, 2)) == [[True] * 4]


@pytest.mark.parametrize(("ratio", "kept"), [(0.0, 0.9), (0.3, 0.7), (0.95, 0.2)])
def test_the_kept_fraction(ratio, kept):
    assert resets.kept_fraction(ratio, 0.2, 0.9) == pytest.approx(kept)


@pytest.mark.parametrize(("spread", "kept"), [(0.0, 0.5), (0.03, 0.713372), (0.064, 0.9)])
def test_a_smaller_spread_resets_harder(spread, kept):
    factor = resets.causal_factor(T([1 - spread / 2, 1 + spread / 2]))
    assert resets.kept_fraction(factor, 0.2, 0.9) == pytest.approx(kept, abs=1e-5)


def test_a_reset_blends_toward_one_orthogonal_draw_and_spares_normalisation():
    before, critic, target = network(), network(), network()
    resets.soft_reset(TrainedNetwork(critic, None, target), 0.75, torch.Generator().manual_seed(1))
    torch.testing.assert_close(critic.state_dict(), target.state_dict(), atol=0, rtol=0)
    for old, new in zip(before[::2], critic[::2], strict=True):
        fresh = (new.weight - 0.75 * old.weight) / 0.25
        torch.testing.assert_close(fresh @ fresh.T, torch.eye(len(fresh)))
        assert (new.bias == 0.75).all()
    assert critic[1].weight.tolist() == critic[1].bias.tolist() == [1] * 4


def test_a_dormant_reset_changes_only_those_weight_rows():
    before, actor = network(), network()
    rows = {actor[0].weight: T([False, True, False, True]), actor[2].weight: T([False, False])}
    resets.soft_reset(TrainedNetwork(actor, None), 0.5, torch.Generator().manual_seed(1), rows)
    for old, new in zip(before[::2], actor[::2], strict=True):
        assert torch.equal((old.weight != new.weight).any(dim=1), rows[new.weight])
        assert torch.equal(new.bias, old.bias)


def test_without_an_interval_three_resets_fall_within_the_run():
    part = DormancyResets(ResetSettings(), Context(spec=None))
    updates = [
        Update(networks=[], count=n, previous=n - 1, progress=n / 100) for n in range(1, 200)
    ]
    assert [u.count for u in updates if "reset/kept" in part.after_update(u)] == [20, 40, 60]


@pytest.mark.parametrize(("targets", "alike"), [("same", True), ("own", False)])
def test_a_frozen_target_is_reset_by_its_networks_draw_or_by_its_own(targets, alike):
    critic, target = network(), network().requires_grad_(False)
    trained = TrainedNetwork(critic, Adam(critic.parameters(), 0.1), target)
    settings = ResetSettings(reset_interval=1, reset_targets=targets)
    update = Update(networks=[trained], count=1, previous=0, progress=0.5)
    DormancyResets(settings, Context(spec=None)).after_update(update)
    assert not torch.equal(target[0].weight, network()[0].weight)
    assert torch.equal(target[0].weight, critic[0].weight) == alike
