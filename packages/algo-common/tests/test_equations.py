import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.distributions import Categorical, Normal, TanhTransform, TransformedDistribution

from marl_algo_common import (
    categorical,
    gaussian,
    lambda_returns,
    late_rewards,
    masked,
    mean_by,
    squared_loss,
    squashed_sample,
    sum_by,
    td_target,
)

T = torch.tensor
REWARD, NEXT = T([[1.0], [2], [3], [4]]), T([[10.0], [20], [30], [40]])
DIED, LENGTHS = T([False, True, False, False]), np.array([2, 2])


def test_a_time_out_bootstraps_and_a_true_end_does_not():
    assert lambda_returns(REWARD, NEXT, DIED, LENGTHS, 0.5, 0).ravel().tolist() == [6, 2, 18, 24]


def test_traces_stay_within_their_episode():
    assert lambda_returns(REWARD, NEXT, DIED, LENGTHS, 0.5, 0.5).ravel().tolist() == [
        4,
        2,
        16.5,
        24,
    ]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 40), st.booleans()), min_size=1), st.floats(0, 1))
def test_lambda_returns_follow_their_recursion(episodes, decay):
    lengths = np.array([length for length, _ in episodes])
    rng = np.random.default_rng(0)
    reward, value = T(rng.normal(size=(2, lengths.sum(), 3)))
    died = T([dies and time == n - 1 for n, dies in episodes for time in range(n)])
    y = lambda_returns(reward, value, died, lengths, 0.9, decay)
    expected = reward + 0.9 * ((1 - decay) * value + decay * y.roll(-1, 0))
    lasts = lengths.cumsum() - 1
    expected[lasts] = (reward + 0.9 * value * ~died[:, None])[lasts]
    torch.testing.assert_close(y, expected)


def test_a_late_reward_goes_to_its_agents_last_action_within_its_episode():
    reward, active = (
        np.float32([[1], [2], [8], [100], [5]]),
        np.array([[1], [0], [0], [0], [1]], bool),
    )
    credited = late_rewards(reward, active, np.array([3, 2]), discount=0.5)
    assert credited.ravel().tolist() == [1 + 2, 0, 0, 0, 0]


def test_masked_actions_have_no_probability_or_entropy():
    logits, mask = T([[1.0, 50.0, 2.0, 7.0]]), T([[True, False, True]])
    log_probability, entropy = categorical(masked(logits, mask).log_softmax(dim=1), T([2]))
    expected = Categorical(logits=T([[1.0, 2.0]]))
    torch.testing.assert_close(
        (log_probability, entropy), (expected.log_prob(T([1])), expected.entropy())
    )


def test_with_unit_weights_the_log_density_is_the_squashed_gaussians():
    mean, log_std, noise = 0.5 * torch.randn(3, 50, 4, generator=torch.Generator().manual_seed(0))
    action, log_density = squashed_sample(mean, log_std, noise, torch.ones(4))
    squashed = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform())
    torch.testing.assert_close(log_density, squashed.log_prob(action).sum(dim=1), atol=2e-3, rtol=0)


def test_weights_scale_each_dimension_and_leave_sampling_alone():
    # u = (0, 1): the terms are -0.918939, and -0.125 - 0.693147 - 0.918939 + 0.867559.
    arguments = T([[0.0, 0.0]]), T([[0.0, math.log(2)]]), T([[0.0, 0.5]])
    action, log_density = squashed_sample(*arguments, T([1.5, 0.5]))
    assert action[0].tolist() == pytest.approx([0, math.tanh(1)])
    assert log_density.item() == pytest.approx(1.5 * -0.918939 + 0.5 * -0.869527, abs=1e-5)


def test_sums_and_means_by_group():
    values, group = T([1.0, 2.0, 6.0, 4.0]), T([0, 0, 0, 2])
    assert sum_by(values, group, 3).tolist() == [9, 0, 4]
    assert mean_by(values, group, T([True, True, False, True]), 3).tolist() == [1.5, 0, 4]


def test_the_gaussian_is_torchs():
    expected = Normal(T([[0.5]]), T([2.0]))
    log_density, entropy = gaussian(T([[0.5]]), T([math.log(2)]), T([[1.0]]))
    torch.testing.assert_close(
        (log_density, entropy), (expected.log_prob(T(1.0)), expected.entropy()[0])
    )


def test_the_td_target():
    assert td_target(torch.ones(2), T([True, False]), torch.full((2,), 10.0), 0.95).tolist() == [
        10.5,
        1,
    ]


def test_the_squared_loss_sums_the_critics():
    values = T([[2.0, 3.0], [3.0, 0.0]])
    assert squared_loss(values, T([1.0, 0.0]), T([1.0, 0.5])).item() == (5 + 4.5) / 2
