"""A gradient step, and its learning rate."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim import Optimizer


def descend(optimiser: Optimizer, losses: Iterable[Tensor], max_norm: float | None) -> None:
    """One step on the losses' sum, with the gradient scaled down to `max_norm`.

    Given a generator, only one loss's graph is in memory at a time.
    """
    optimiser.zero_grad()
    for loss in losses:
        torch.autograd.backward(loss)
    if max_norm:
        parameters = [p for group in optimiser.param_groups for p in group["params"]]
        torch.nn.utils.clip_grad_norm_(parameters, max_norm, foreach=True)
    optimiser.step()


def linear(first: float, last: float, progress: float) -> float:
    """From `first` at progress 0 to `last` at 1, where it stays."""
    return first + (last - first) * min(max(progress, 0.0), 1.0)


def set_rate(optimiser: Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate
