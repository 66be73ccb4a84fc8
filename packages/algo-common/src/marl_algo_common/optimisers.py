"""Optimisers, whose state is plain arrays.

`torch.optim` takes longer around a small network's step than the step does, and its first use
imports torch's compiler, which doubles the time to start a run. So `Adam` calls its kernel.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar

import torch
from torch import Tensor

from marl_algo_common.ranks import sum_gradients
from marl_core import State
from marl_core.toolkit import Ranks


class Optimiser:
    """The base class of our optimisers, whose state is saved as plain arrays.

    A subclass names the `moments` that it keeps for each parameter, and supplies `move`.
    """

    moments: ClassVar[int]

    def __init__(self, parameters: Iterable[Tensor], rate: float, max_norm: float = 0) -> None:
        """Gradients are scaled down to `max_norm`, if it is given."""
        self.parameters, self._rate, self._max_norm = list(parameters), rate, max_norm
        self._one = self.parameters[0].new_ones(()) if self.parameters else torch.ones(())
        self.rate_share = 1.0  # for a schedule to set
        # For each parameter, its count of steps and then its moments.
        self.slots = {
            p: [p.new_zeros(()), *(torch.zeros_like(p) for _ in range(self.moments))]
            for p in self.parameters
        }

    def minimise(self, losses: Tensor | Iterable[Tensor], ranks: Ranks | None = None) -> None:
        """One step on a loss, or on the sum of several, and of those of any other `ranks`.

        Given a generator, only one graph is in memory at a time.
        """
        for parameter in self.parameters:
            parameter.grad = None
        for loss in [losses] if isinstance(losses, Tensor) else losses:
            torch.autograd.backward(loss)
        if ranks and ranks.count > 1:
            sum_gradients(self.parameters, ranks)
        reached = [(p, p.grad, *self.slots[p]) for p in self.parameters if p.grad is not None]
        if not reached:
            return
        with torch.no_grad():
            parameters, gradients, steps, *moments = map(list, zip(*reached, strict=True))
            if self._max_norm:  # as `clip_grad_norm_`, which takes twice as long
                norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
                torch._foreach_mul_(gradients, (self._max_norm / (norm + 1e-6)).clamp(max=1))
            torch._foreach_add_(steps, self._one, alpha=1.0)
            self.move(parameters, gradients, steps, moments, self._rate * self.rate_share)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Gradients of what is computed within this pass through its parameters, unrecorded."""
        trained = [parameter for parameter in self.parameters if parameter.requires_grad]
        for parameter in trained:
            parameter.requires_grad = False
        try:
            yield
        finally:
            for parameter in trained:
                parameter.requires_grad = True

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        raise NotImplementedError

    def forget(self, parameters: Iterable[Tensor]) -> None:
        """These go on as if they had never moved."""
        for parameter in parameters:
            for slot in self.slots[parameter]:
                slot.zero_()

    def state(self) -> State:
        """Each parameter's count of steps, then its moments. Rates come from settings."""
        slots = self.slots.values()
        return {"slots": [[slot.to("cpu", copy=True).numpy() for slot in own] for own in slots]}

    def restore(self, state: State) -> None:
        for own, saved in zip(self.slots.values(), state["slots"], strict=True):
            for slot, array in zip(own, saved, strict=True):
                slot.copy_(torch.tensor(array))


class Adam(Optimiser):
    """The Adam optimiser (Kingma and Ba, 2015), exactly as `torch.optim.Adam(fused=True)`."""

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
        self.eps, self._weight_decay = eps, weight_decay

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        means, squares = moments
        if not hasattr(torch, "_fused_adam_"):
            for weight, gradient, step, mean, square in zip(
                parameters, gradients, steps, means, squares, strict=True
            ):
                gradient = gradient.add(weight, alpha=self._weight_decay)
                mean.lerp_(gradient, 0.1)
                square.lerp_(gradient.square(), 0.001)
                spread = (square / (1 - 0.999**step)).sqrt() + self.eps
                weight.sub_(rate * mean / (1 - 0.9**step) / spread)
            return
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
            eps=self.eps,
            amsgrad=False,
            maximize=False,
        )


class RmsProp(Optimiser):
    """RMSprop as in the QMIX paper: v ← 0.99 v + 0.01 g², then θ ← θ − rate · g / (√v + 1e-5)."""

    moments = 1

    def move(
        self,
        parameters: list[Tensor],
        gradients: list[Tensor],
        steps: list[Tensor],
        moments: list[list[Tensor]],
        rate: float,
    ) -> None:
        for parameter, gradient, square in zip(parameters, gradients, moments[0], strict=True):
            square.mul_(0.99).addcmul_(gradient, gradient, value=0.01)
            parameter.addcdiv_(gradient, square.sqrt().add_(1e-5), value=-rate)
