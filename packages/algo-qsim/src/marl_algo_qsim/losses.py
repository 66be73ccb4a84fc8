"""The equations. K counts candidates."""

import numpy as np
import torch
from torch import Tensor

from marl_core import Array

_LEAST_DISTANCE = 1e-3  # the median is zero where most candidates are the same


def agreements(choices: Array, free: Array) -> Array:
    """u_k · u_j for one-hot actions: how many living agents choose alike in the two.

    Choices [steps, K, agents] and `free` [steps, agents] give [steps, K, K].
    """
    by_agent = np.ascontiguousarray(choices.T, np.int32)  # with steps last, comparing is vectorised
    counts = np.zeros((choices.shape[1], *by_agent.shape[1:]), np.uint16)
    for own, alive in zip(by_agent, np.ascontiguousarray(free.T), strict=True):
        counts += (own[:, None] == own) & alive
    return np.ascontiguousarray(counts.T, np.float32)


def cosine(products: Tensor) -> Tensor:
    """From u_k · u_j, [steps, K, K], without negative values. Each is like itself."""
    inverse = products.diagonal(dim1=1, dim2=2).clamp(min=1e-24).rsqrt()
    similarity = (products * inverse[:, None]).mul_(inverse[..., None]).clamp_(min=0)
    similarity.diagonal(dim1=1, dim2=2).fill_(1)
    return similarity


def gaussian(products: Tensor, bandwidth: float, adaptive: bool) -> Tensor:
    """exp(−‖u_k − u_j‖² / σ), where an adaptive σ is `bandwidth` times the median distance."""
    norms, count = products.diagonal(dim1=1, dim2=2).clone(), products.shape[1]
    squares = (-2 * products).add_(norms[:, None]).add_(norms[..., None]).clamp_(min=0)
    if adaptive and count > 1:
        first, second = torch.triu_indices(count, count, 1, device=products.device)
        pairs = squares.flatten(1).index_select(1, first * count + second)
        median = pairs.kthvalue((len(first) + 1) // 2, dim=1).values.sqrt()
        squares /= median.clamp(min=_LEAST_DISTANCE)[:, None, None]
    return squares.div_(-bandwidth).clamp_(min=-80).exp_()  # smaller numbers are slow


def sampled_weights(similarity: Tensor, neighbours: int | None) -> Tensor:
    """w_kj = s_kj / Σ_l s_kl, over each candidate's most similar `neighbours`, itself first."""
    count = similarity.shape[2]
    if neighbours and neighbours < count:
        ranked = similarity + torch.eye(count, device=similarity.device)
        nearest = ranked.topk(neighbours, dim=2).indices
        similarity = torch.zeros_like(similarity).scatter_(
            2, nearest, similarity.gather(2, nearest)
        )
    return similarity / similarity.sum(dim=2, keepdim=True)


def softmax_weights(similarity: Tensor, neighbours: int | None) -> Tensor:
    """The example code's w_kj = softmax_j(s_kj), which is nearly uniform."""
    return sampled_weights(similarity.exp(), neighbours)


def trusting_weights(weights: Tensor, spread: Tensor, tolerance: float) -> Tensor:
    """c_k I + (1 − c_k) w, with c_k = d_k / (d_k + κ mean d), for spreads d of [steps, K]."""
    total = spread + tolerance * spread.mean(dim=1, keepdim=True)
    identity = torch.eye(weights.shape[1], device=weights.device).expand_as(weights)
    return weights.lerp(identity, (spread / total.clamp(min=1e-30))[..., None])


def smoothed_maximum(weights: Tensor, choosing: Tensor, evaluating: Tensor) -> Tensor:
    """V = Σ_j w_kj Q_j at the k that is best by `choosing`. Values are [steps, K, outputs]."""
    best = (weights @ choosing).argmax(dim=1)
    chosen = weights.gather(1, best[..., None].expand(-1, -1, weights.shape[2]))
    return (chosen * evaluating.mT).sum(dim=2)


def neighbourhood_weights(cosines: Tensor, legal: Tensor, sharpness: float) -> Tensor:
    """softmax(κ c) over each agent's legal actions with c ≥ 0: [steps, agents, actions]."""
    return (sharpness * cosines).masked_fill(~legal | (cosines < 0), -torch.inf).softmax(dim=2)
