"""The distributions that policies draw actions from."""

import math

import torch
from torch import Tensor

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


def categorical(log_probabilities: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """The log-probabilities of the actions, and the entropies, each [rows].

    The arguments are [rows, choices] and [rows], or [rows, parts, choices] and [rows, parts].
    """
    entropy = -(log_probabilities.exp() * log_probabilities).sum(dim=-1)
    chosen = log_probabilities.gather(-1, actions[..., None])[..., 0]
    return (chosen, entropy) if actions.dim() == 1 else (chosen.sum(dim=1), entropy.sum(dim=1))


def gaussian(mean: Tensor, log_std: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """Each dimension's log-density and entropy. Means and actions are [rows, dimensions]."""
    log_scale = log_std + _LOG_ROOT_TWO_PI
    return -0.5 * ((actions - mean) / log_std.exp()).square() - log_scale, log_scale + 0.5


def squashed_sample(
    mean: Tensor, log_std: Tensor, noise: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Draw a tanh-squashed Gaussian action, and give its weighted log-probability.

    a = tanh(μ + σε), and L = Σ wᵢ (log N(uᵢ; μᵢ, σᵢ) − log(1 − aᵢ² + 1e-6)).

    μ, log σ, ε and a are [rows, dimensions]; w is [dimensions]; L is [rows].
    """
    action = torch.addcmul(mean, log_std.exp(), noise).tanh()
    log_gaussian = (-0.5 * noise.square() - _LOG_ROOT_TWO_PI) - log_std
    log_density = log_gaussian - torch.log(1 - action.square() + 1e-6)
    return action, log_density @ weights


def inverse_cdf(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Draw indices [..., draws] from probabilities [..., choices] and numbers in [0, 1).

    No index with probability 0 is drawn.
    """
    if probabilities.is_cpu:
        bounds = probabilities.cumsum(dim=-1)
    else:  # a GPU adds floats in no fixed order, but whole numbers give one sum in any
        bounds = (probabilities * 2**24).long().cumsum(dim=-1).float()
    return torch.searchsorted(bounds, (1 - uniform) * bounds[..., -1:])
