"""POMO's equations (arXiv:2010.16011), with LCH-Regret's sum of log-probabilities."""

import numpy as np
from torch import Tensor

from marl_core import Array


def advantages(returns: Array, played: Array, standardise: bool) -> Array:
    """A rollout's return less the mean of its instance's. All are [instances, rollouts]."""
    centred = (returns - returns.mean(axis=1, keepdims=True, where=played)) * played
    if not standardise:
        return np.asarray(centred)
    # Rollouts that differ by rounding alone have nothing to teach.
    least = 1e-3 * np.abs(returns).max(axis=1, keepdims=True) + 1e-30
    return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True, where=played), least))


def surviving(regretted: Array) -> Array:
    """[steps, rollouts] bool: the actions that count. A regret does; the pick before it doesn't."""
    kept = np.ones_like(regretted)
    kept[:-1] = ~regretted[1:]
    return kept


def policy_loss(log_probabilities: Tensor, advantage: Tensor, rollouts: int) -> Tensor:
    """−mean over rollouts of A Σ log π. Both are [decisions], with A zero for an erased pick."""
    return -(advantage * log_probabilities).sum() / rollouts
