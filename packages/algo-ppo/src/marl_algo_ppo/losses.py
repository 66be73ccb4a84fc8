"""PPO's equations. Every tensor is [rows] unless it says."""

import math

import torch
from torch import Tensor

from marl_algo_common import masked

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def masked_log_probabilities(logits: Tensor, mask: Tensor | None) -> Tensor:
    """[rows, actions]. A mask may be narrower than the logits."""
    return masked(logits, mask).log_softmax(dim=1)


def categorical(log_probabilities: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """The actions' log-probabilities, and the entropies."""
    entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=1)
    return log_probabilities.gather(1, actions[:, None])[:, 0], entropy


def gaussian(mean: Tensor, log_std: Tensor, actions: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """The same, summed over the `real` dimensions. All are [rows, dimensions]."""
    log_scale = log_std + _LOG_ROOT_TWO_PI
    log_density = -0.5 * ((actions - mean) / log_std.exp()).square() - log_scale
    return (log_density * real).sum(dim=1), ((log_scale + 0.5) * real).sum(dim=1)


def standardised(advantage: Tensor) -> Tensor:
    return (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)


def policy_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """−mean(min(ρ A, clip(ρ, 1 − ε, 1 + ε) A))."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


def value_loss(value: Tensor, old_value: Tensor, target: Tensor, clip: float | None) -> Tensor:
    """The mean squared error; with `clip`, the worse of it and a value's held near the old."""
    errors = (value - target).square()
    if clip is not None:
        held = old_value + (value - old_value).clamp(-clip, clip)
        errors = torch.maximum(errors, (held - target).square())
    return errors.mean()
