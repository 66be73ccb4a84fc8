"""Returns and the losses that fit values to them."""

import numpy as np
import torch
from torch import Tensor

from marl_core import Array


def td_target(reward: Tensor, continues: Tensor, next_value: Tensor, discount: float) -> Tensor:
    """y = r + γ V(s′), where the episode `continues`, as it does past a time limit. All [rows]."""
    return reward + discount * continues * next_value


def squared_loss(values: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Mean squared errors of values [rows, critics], summed. Target and weights are [rows]."""
    return ((values - target[:, None]).square().sum(dim=1) * weights).mean()


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """Each group's sum, [groups], of values and their groups, both [count]."""
    return values.new_zeros(groups).index_add_(0, group, values)


def mean_by(values: Tensor, group: Tensor, counted: Tensor, groups: int) -> Tensor:
    """Each group's mean over the values that are `counted`; zero for a group with none."""
    counts = sum_by(counted.to(values), group, groups)
    return sum_by(values * counted, group, groups) / counts.clamp(min=1)


def lambda_returns(
    reward: Tensor,
    next_value: Tensor,
    terminated: Tensor,
    lengths: Array,
    discount: float,
    trace_decay: float,
) -> Tensor:
    """Peng's Q(λ): y = r + γ ((1 − λ) V′ + λ y′), for episodes laid end to end.

    An episode's last step has V′ alone, or 0 if it terminated. Rewards, next values and the result
    are [steps, outputs]; `terminated` is [steps], and `lengths` is [episodes].
    """
    remaining = (lengths.cumsum().repeat(lengths) - np.arange(len(reward)) - 1)[:, None]
    following = torch.from_numpy(remaining).to(reward.device)  # steps, within the episode
    bootstrap = discount * next_value.masked_fill(terminated[:, None], 0)
    targets = reward + torch.where(following > 0, (1 - trace_decay) * bootstrap, bootstrap)
    reach = 1  # each pass doubles the number of later steps that a target has summed
    while trace_decay and reach < lengths.max():
        later = targets[reach:].where(following[:-reach] >= reach, 0)
        targets[:-reach].add_(later, alpha=(discount * trace_decay) ** reach)
        reach *= 2
    return targets


def late_rewards(reward: Array, active: Array, lengths: Array, discount: float) -> Array:
    """At an agent's last action, the discounted sum of what it was paid after it had left.

    Episodes lie end to end. The rewards, `active` and the result are [steps, agents].
    """
    owed, credited = reward * ~active, np.zeros_like(reward)
    lasts = np.cumsum(lengths) - 1
    for back in range(1, lengths.max() if owed.any() else 0):
        steps = lasts[lengths > back] - back
        credited[steps] = discount * owed[steps + 1] * active[steps]
        owed[steps] += discount * owed[steps + 1] * ~active[steps]
    return credited
