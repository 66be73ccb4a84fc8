import math

import pytest
import torch
from torch.distributions import Categorical, Normal

from marl_algo_ppo import losses

T = torch.tensor


def test_the_policy_loss_clips_only_what_would_gain():
    log_ratio = T([2.0, 2.0, 0.5, 0.5]).log()
    assert losses.policy_loss(log_ratio, T([1.0, -1.0, 1.0, -1.0]), 0.2).item() == pytest.approx(
        -(1.2 - 2 + 0.5 - 0.8) / 4
    )


@pytest.mark.parametrize(("clip", "expected"), [(None, (0 + 4) / 2), (0.5, (0.25 + 4) / 2)])
def test_the_value_loss(clip, expected):
    assert losses.value_loss(T([1.0, 2.0]), T([0.0, 0.0]), T([1.0, 0.0]), clip).item() == expected


def test_masked_actions_have_no_probability_or_entropy():
    logits, mask = T([[1.0, 50.0, 2.0, 7.0]]), T([[True, False, True]])
    log_probability, entropy = losses.categorical(
        losses.masked_log_probabilities(logits, mask), T([2])
    )
    expected = Categorical(logits=T([[1.0, 2.0]]))
    torch.testing.assert_close(
        (log_probability, entropy), (expected.log_prob(T([1])), expected.entropy())
    )


def test_padded_dimensions_are_left_out():
    found = losses.gaussian(
        T([[0.5, 0.0]]), T([math.log(2), 0.0]), T([[1.0, 99.0]]), T([[True, False]])
    )
    expected = Normal(T([0.5]), T([2.0]))
    torch.testing.assert_close(found, (expected.log_prob(T([1.0])), expected.entropy()))
