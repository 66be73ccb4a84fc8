"""Equations for agents that split, whose returns span many orders of magnitude."""

from torch import Tensor, zeros_like
from torch.nn.functional import huber_loss

_LOG_UNIT = 3.0  # keeps a network's outputs of order one


def squashed(values: Tensor, resolution: float) -> Tensor:
    """Linear below the resolution, and logarithmic above it."""
    return (values / resolution).asinh() / _LOG_UNIT


def unsquashed(output: Tensor, resolution: float) -> Tensor:
    return resolution * (_LOG_UNIT * output).clamp(-20, 20).sinh()


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[groups], of [count] values."""
    return values.new_zeros(groups).index_add_(0, group, values)


def mean_by(values: Tensor, group: Tensor, counted: Tensor, groups: int) -> Tensor:
    """Over the values that are `counted`; zero for a group with none."""
    return sum_by(values * counted, group, groups) / sum_by(
        counted.to(values), group, groups
    ).clamp(min=1)


def huber(gap: Tensor) -> Tensor:
    return huber_loss(gap, zeros_like(gap), reduction="none")


def dueling(output: Tensor) -> Tensor:
    """Q = V + A − mean A, from [rows, 1 + actions]."""
    advantage = output[:, 1:]
    return output[:, :1] + advantage - advantage.mean(dim=1, keepdim=True)
