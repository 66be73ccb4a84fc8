"""The equations. Every tensor is [steps] unless it says."""

from torch import Tensor

from marl_core import Array


def td_target(reward: Tensor, goes_on: Tensor, next_value: Tensor, discount: float) -> Tensor:
    """r + γ Q′, where the agent's episode goes on. One that was cut off goes on."""
    return reward + discount * goes_on * next_value


def critic_loss(error: Tensor, weight: Tensor) -> Tensor:
    return (weight * error.square()).mean()


def actor_loss(value: Tensor, intent: Tensor, acting: Tensor, penalty: float) -> Tensor:
    """−Q. The penalty on `intent`, [steps, size], keeps the tanh where it has a gradient."""
    return (acting * (penalty * intent.square().mean(dim=1) - value)).mean()


def ornstein_uhlenbeck(noise: Array, reversion: float, scale: float, normal: Array) -> Array:
    """x ← x + θ (0 − x) + σ ε."""
    return (1 - reversion) * noise + scale * normal
