"""The equations."""

import numpy as np
import torch
from torch import Tensor

from marl_core import Array


def mixed(utilities: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, v: Tensor) -> Tensor:
    """Q_tot = ELU(q·W₁ + b₁)·w₂ + v, which rises with each utility if no weight is negative.

    q is [steps, candidates, agents], W₁ [steps, agents, width], b₁ and w₂ [steps, width], and
    v [steps, 1]. It gives [steps, candidates, 1].
    """
    hidden = torch.nn.functional.elu_(torch.baddbmm(b1[:, None], utilities, w1))
    return (hidden * w2[:, None]).sum(dim=2, keepdim=True) + v[:, None]


def td_targets(
    reward: Array,
    next_value: Array,
    terminated: Array,
    lengths: Array,
    discount: float,
    trace_decay: float,
) -> Array:
    """y = r + γ ((1 − λ) V′ + λ y′), where an episode's last step has V′ alone, or 0 if it died.

    Episodes lie end to end. Rewards and values are [steps, outputs].
    """
    targets = reward + discount * np.where(terminated[:, None], np.float32(0), next_value)
    lasts = np.cumsum(lengths) - 1
    for back in range(1, lengths.max() if trace_decay else 0):
        steps = lasts[lengths > back] - back
        targets[steps] += discount * trace_decay * (targets[steps + 1] - next_value[steps])
    return np.asarray(targets)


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


def td_loss(error: Tensor, weights: Tensor) -> Tensor:
    """The mean square of [steps, outputs], under each step's importance weight."""
    return (weights[:, None] * error.square()).mean()
