"""Gradient dormancy, and the soft resets that it drives."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from marl_algo_common import Mlp


def dormant_neurons(weight_gradients: Sequence[Tensor], threshold: float) -> list[Tensor]:
    """Neurons whose gradient norm is below `threshold` times their layer's mean.

    Each gradient is [neurons, inputs], and each result [neurons] bool. The last layer is
    the actor's two heads, and each head is judged against its own mean.
    """

    def dormant(gradient: Tensor) -> Tensor:
        norms: Tensor = torch.linalg.vector_norm(gradient, dim=1)
        return (norms < threshold * norms.mean()) | (norms == 0)

    *hidden, heads = weight_gradients
    return [*map(dormant, hidden), torch.cat([dormant(head) for head in heads.chunk(2)])]


def dormant_ratio(dormant: Sequence[Tensor]) -> float:
    return torch.cat(list(dormant)).float().mean().item()


def causal_factor(weights: Tensor) -> float:
    """c = exp(−8 (max w − min w)) − 0.5: the more alike the weights, the harder the reset."""
    return math.exp(-8 * (weights.max() - weights.min()).item()) - 0.5


def kept_fraction(factor: float, least: float, greatest: float) -> float:
    """f = clip(1 − factor), where the factor is the dormant ratio or the causal factor."""
    return min(max(1 - factor, least), greatest)


@torch.no_grad()
def soft_reset(
    twins: Sequence[Mlp],
    keep: float,
    generator: torch.Generator,
    rows: Sequence[Tensor] | None = None,
) -> None:
    """θ ← f θ + (1 − f) θ_fresh, with orthogonal fresh weights and zero fresh biases.

    The twins, a critic and its target, share one draw, or their difference would enter the
    TD error. Given `rows`, a [neurons] mask for each layer, only those weight rows change.
    """
    for index, layers in enumerate(zip(*(twin.layers for twin in twins), strict=True)):
        first_weight = layers[0][0]
        fresh = nn.init.orthogonal_(torch.empty(first_weight.shape), generator=generator)
        fresh = fresh.to(first_weight.device)
        for weight, bias in layers:
            blended = weight.lerp(fresh, 1 - keep)
            if rows is None:
                weight.copy_(blended)
                bias.mul_(keep)
            else:
                weight[rows[index]] = blended[rows[index]]
