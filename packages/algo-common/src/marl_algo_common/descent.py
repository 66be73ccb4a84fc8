"""Gradient steps, and their learning rate.

`torch.optim` takes longer around a small network's step than the step does, and its first use
imports torch's compiler, which doubles the time to start a run. So `Adam` calls its kernel.
"""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor

from marl_core import State


class Optimiser:
    """A subclass names the `moments` that it keeps for each parameter, and supplies `move`."""

    moments: ClassVar[int]

    def __init__(self, parameters: Iterable[Tensor], rate: float, max_norm: float = 0) -> None:
        """Gradients are scaled down to `max_norm`, if it is given."""
        self.parameters, self._rate, self._max_norm = list(parameters), rate, max_norm
        self.rate_share = 1.0  # for a schedule to set
        self._slots = {
            p: [p.new_zeros(()), *(torch.zeros_like(p) for _ in range(self.moments))]
            for p in self.parameters
        }

    def descend(self, losses: Iterable[Tensor]) -> None:
        """One step on their sum. Given a generator, only one graph is in memory at a time."""
        for parameter in self.parameters:
            parameter.grad = None
        for loss in losses:
            torch.autograd.backward(loss)
        reached = [(p, p.grad, *self._slots[p]) for p in self.parameters if p.grad is not None]
        if not reached:
            return
        if self._max_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters, self._max_norm)
        with torch.no_grad():
            parameters, gradients, steps, *moments = map(list, zip(*reached, strict=True))
            torch._foreach_add_(steps, steps[0].new_ones(()), alpha=1.0)
            self.move(parameters, gradients, steps, moments, self._rate * self.rate_share)

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        raise NotImplementedError

    @property
    def has_moved(self) -> bool:
        return any(bool(steps > 0) for steps, *_ in self._slots.values())

    def forget(self, parameters: Iterable[Tensor]) -> None:
        """These go on as if they had never moved."""
        torch._foreach_zero_([slot for p in parameters for slot in self._slots[p]])

    def state(self) -> State:
        """Each parameter's count of steps, then its moments. Rates come from settings."""
        slots = self._slots.values()
        return {"slots": [[slot.to("cpu", copy=True).numpy() for slot in own] for own in slots]}

    def restore(self, state: State) -> None:
        for own, saved in zip(self._slots.values(), state["slots"], strict=True):
            for slot, array in zip(own, saved, strict=True):
                slot.copy_(torch.tensor(array))


class Adam(Optimiser):
    """Kingma and Ba (2015), exactly as `torch.optim.Adam(fused=True)`."""

    moments = 2

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        max_norm: float = 0,
        *,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(parameters, rate, max_norm)
        self._eps, self._weight_decay = eps, weight_decay

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        means, squares = moments
        torch._fused_adam_(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self._weight_decay,
            eps=self._eps,
            amsgrad=False,
            maximize=False,
        )


def linear(first: float, last: float, progress: float) -> float:
    """From `first` at progress 0 to `last` at 1, where it stays."""
    return first + (last - first) * min(max(progress, 0.0), 1.0)
