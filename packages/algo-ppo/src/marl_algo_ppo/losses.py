"""PPO's equations. Every tensor is [rows] unless it says."""

import math

import torch
from torch import Tensor

from marl_core.toolkit import Ranks


def standardised(advantage: Tensor, ranks: Ranks | None = None) -> Tensor:
    """By the mean and the standard deviation of all ranks' advantages."""
    if ranks is None or ranks.count == 1:
        return (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
    own = advantage.cpu().double()
    count, total, squares = ranks.sum(len(own), own.sum().item(), own.square().sum().item())
    mean = total / count
    return (advantage - mean) / (math.sqrt(max(squares / count - mean**2, 0)) + 1e-8)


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
