import math

import numpy as np
import pytest
import torch

from marl_algo_qmix.losses import late_rewards, mixed, td_loss, td_targets

REWARD, NEXT = np.array([[1.0], [2], [3], [4]]), np.array([[10.0], [20], [30], [40]])
DIED, LENGTHS = np.array([False, True, False, False]), np.array([2, 2])


def test_a_time_out_bootstraps_and_a_true_end_does_not():
    assert td_targets(REWARD, NEXT, DIED, LENGTHS, 0.5, 0).ravel().tolist() == [6, 2, 18, 24]


def test_traces_stay_within_their_episode():
    assert td_targets(REWARD, NEXT, DIED, LENGTHS, 0.5, 0.5).ravel().tolist() == [4, 2, 16.5, 24]


def test_the_mixture_on_worked_numbers():
    weights = [[[1.0, 0], [1, 2]]], [[0.0, -5]], [[2.0, 3]], [[0.5]]
    value = mixed(torch.tensor([[[1.0, 2]]]), *map(torch.tensor, weights))
    assert value.item() == pytest.approx(2 * 3 + 3 * (math.exp(-1) - 1) + 0.5)


def test_the_loss_on_worked_numbers():
    assert td_loss(torch.tensor([[1.0], [-3]]), torch.tensor([2.0, 1])).item() == 5.5


def test_a_late_reward_goes_to_its_agents_last_action_within_its_episode():
    reward, active = (
        np.float32([[1], [2], [8], [100], [5]]),
        np.array([[1], [0], [0], [0], [1]], bool),
    )
    credited = late_rewards(reward, active, np.array([3, 2]), discount=0.5)
    assert credited.ravel().tolist() == [1 + 2, 0, 0, 0, 0]
