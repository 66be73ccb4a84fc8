"""DQN's equations for agents that split."""

from torch import Tensor


def sum_by(values: Tensor, group: Tensor, groups: int) -> Tensor:
    """[groups], of [count] values."""
    return values.new_zeros(groups).index_add_(0, group, values)


def mean_by(values: Tensor, group: Tensor, counted: Tensor, groups: int) -> Tensor:
    """Over the values that are `counted`; zero for a group with none."""
    return sum_by(values * counted, group, groups) / sum_by(
        counted.to(values), group, groups
    ).clamp(min=1)


def dueling(output: Tensor) -> Tensor:
    """Q = V + A − mean A, from [rows, 1 + actions]."""
    advantage = output[:, 1:]
    return output[:, :1] + advantage - advantage.mean(dim=1, keepdim=True)


def legal(q: Tensor, mask: Tensor | None) -> Tensor:
    """Q with illegal actions made the worst by far."""
    return q if mask is None else q[:, : mask.shape[1]].masked_fill(~mask, -1e9)


def double_q(online: Tensor, target: Tensor, mask: Tensor | None) -> Tensor:
    """The target's value of the online network's choice. [rows, actions] gives [rows]."""
    return target.gather(1, legal(online, mask).argmax(dim=1, keepdim=True))[:, 0]
