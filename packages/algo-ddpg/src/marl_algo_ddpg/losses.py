"""The equations. Every tensor is [steps] unless it says."""

from torch import Tensor

from marl_core import Array


def actor_loss(value: Tensor, pre_tanh: Tensor, acting: Tensor | float, penalty: float) -> Tensor:
    """−Q. The penalty on `pre_tanh`, [steps, size], keeps the tanh where it has a gradient."""
    loss = penalty * pre_tanh.square().mean(dim=1) - value if penalty else -value
    return (acting * loss).mean()


def ornstein_uhlenbeck(noise: Array, reversion: float, scale: float, normal: Array) -> Array:
    """x ← x + θ (0 − x) + σ ε."""
    return (1 - reversion) * noise + scale * normal
