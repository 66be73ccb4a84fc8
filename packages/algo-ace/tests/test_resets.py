import copy

import pytest
import torch

from marl_algo_ace import resets
from marl_algo_common import Mlp

T = torch.tensor


def network():
    mlp = Mlp((4, 4, 2), ["relu"], torch.Generator().manual_seed(0))
    for _, bias in mlp.layers:
        bias.data.fill_(1)
    return mlp


def test_worked_dormancy():
    hidden = T([[3.0, 4.0], [0.06, 0.08], [0.0, 0.11], [3.0, 0.0]])  # the bar is 0.1026
    heads = T([[100.0], [1.0], [0.01], [0.01]])  # log σ's small gradients are normal for it
    dormant = resets.dormant_neurons([hidden, heads], 0.05)
    assert [mask.tolist() for mask in dormant] == [[False, True, False, False]] * 2
    assert resets.dormant_ratio(dormant) == 0.25


def test_a_layer_without_any_gradient_is_dormant():
    assert resets.dormant_ratio(resets.dormant_neurons([torch.zeros(4, 3)], 0.05)) == 1


@pytest.mark.parametrize(("ratio", "kept"), [(0.0, 0.9), (0.3, 0.7), (0.95, 0.2)])
def test_the_kept_fraction(ratio, kept):
    assert resets.kept_fraction(ratio, 0.2, 0.9) == pytest.approx(kept)


@pytest.mark.parametrize(("spread", "kept"), [(0.0, 0.5), (0.03, 0.713372), (0.064, 0.9)])
def test_a_smaller_spread_resets_harder(spread, kept):
    factor = resets.causal_factor(T([1 - spread / 2, 1 + spread / 2]))
    assert resets.kept_fraction(factor, 0.2, 0.9) == pytest.approx(kept, abs=1e-5)


def test_a_reset_blends_toward_one_orthogonal_draw():
    before, critic, target = network(), network(), network()
    resets.soft_reset([critic, target], 0.75, torch.Generator().manual_seed(1))
    torch.testing.assert_close(critic.state_dict(), target.state_dict(), atol=0, rtol=0)
    for (old, _), (weight, bias) in zip(before.layers, critic.layers, strict=True):
        fresh = (weight - 0.75 * old) / 0.25
        torch.testing.assert_close(fresh @ fresh.T, torch.eye(len(fresh)))
        assert (bias == 0.75).all()


def test_a_dormant_reset_changes_only_those_weight_rows():
    actor = network()
    before = copy.deepcopy(actor)
    rows = [T([False, True, False, True]), T([False, False])]
    resets.soft_reset([actor], 0.5, torch.Generator().manual_seed(1), rows)
    for mask, (old, old_bias), (new, bias) in zip(rows, before.layers, actor.layers, strict=True):
        assert torch.equal((old != new).any(dim=1), mask)
        assert torch.equal(bias, old_bias)
