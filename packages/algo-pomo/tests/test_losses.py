import numpy as np
import torch

from marl_algo_pomo import losses


def test_the_baseline_is_the_mean_of_the_instances_played_rollouts():
    returns = np.array([[-4.0, -6.0, 0.0], [-1.0, -1.0, -1.0]])
    played = np.array([[True, True, False], [True, True, True]])
    assert losses.advantages(returns, played, False).tolist() == [[1, -1, 0], [0, 0, 0]]
    assert losses.advantages(50 * returns, played, True).tolist() == [[1, -1, 0], [0, 0, 0]]


def test_the_loss_leaves_out_erased_picks_and_keeps_regrets():
    regretted = np.array([[False, False], [True, False], [False, False]])
    log_probabilities = torch.tensor([[-1.0, -8.0], [-2.0, -16.0], [-4.0, -32.0]])
    weights = torch.tensor(np.array([1.0, -1.0]) * losses.surviving(regretted))
    loss = losses.policy_loss(log_probabilities.flatten(), weights.flatten(), rollouts=2)
    assert loss.item() == ((2 + 4) - (8 + 16 + 32)) / 2
