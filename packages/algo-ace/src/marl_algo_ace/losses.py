"""SAC's equations, with ACE's weighted log-density L in place of log π.

Ji et al., ICML 2024, arXiv:2402.14528. With all weights at one, L is log π and this is SAC.
"""

import math

import torch
from torch import Tensor

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def squashed_sample(
    mean: Tensor, log_std: Tensor, noise: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """a = tanh(μ + σε), and L = Σ wᵢ (log N(uᵢ; μᵢ, σᵢ) − log(1 − aᵢ² + 1e-6)).

    μ, log σ, ε and a are [rows, dimensions]; w is [dimensions]; L is [rows].
    """
    action = torch.addcmul(mean, log_std.exp(), noise).tanh()
    log_gaussian = (-0.5 * noise.square() - _LOG_ROOT_TWO_PI) - log_std
    log_density = log_gaussian - torch.log(1 - action.square() + 1e-6)
    return action, log_density @ weights


def critic_target(
    reward: Tensor,
    terminated: Tensor,
    next_values: Tensor,
    next_log_density: Tensor,
    temperature: Tensor,
    discount: float,
) -> Tensor:
    """y = r + γ (1 − terminated) (min Q′ − α L′). A time limit is no termination.

    Q′ is [rows, 2]; the others are [rows].
    """
    soft_value = next_values.amin(dim=1) - temperature * next_log_density
    return reward + discount * ~terminated * soft_value


def critic_loss(errors: Tensor, importance: Tensor) -> Tensor:
    """Both critics' mean squared errors, summed. Q − y is [rows, 2]; importance is [rows]."""
    return (errors.square().sum(dim=1) * importance).mean()


def actor_loss(values: Tensor, log_density: Tensor, temperature: Tensor) -> Tensor:
    """mean(α L − min Q). Q is [rows, 2]; L is [rows]."""
    return (temperature * log_density - values.min(dim=1).values).mean()


def temperature_loss(log_temperature: Tensor, log_density: Tensor, dimensions: int) -> Tensor:
    """−log α · mean(L − d), with L detached: α rises while the entropy is below −d."""
    return -log_temperature * (log_density.detach().mean() - dimensions)
