"""The equations."""

import torch
from torch import Tensor


def mixed(utilities: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, v: Tensor) -> Tensor:
    """Q_tot = ELU(q·W₁ + b₁)·w₂ + v, which rises with each utility if no weight is negative.

    q is [steps, candidates, agents], W₁ [steps, agents, width], b₁ and w₂ [steps, width], and
    v [steps, 1]. It gives [steps, candidates, 1].
    """
    hidden = torch.nn.functional.elu_(torch.baddbmm(b1[:, None], utilities, w1))
    return (hidden * w2[:, None]).sum(dim=2, keepdim=True) + v[:, None]


def td_loss(error: Tensor, weights: Tensor) -> Tensor:
    """The mean square of [steps, outputs], under each step's importance weight."""
    return (weights[:, None] * error.square()).mean()
