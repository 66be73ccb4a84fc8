"""The kind of component `similarity`: how alike some joint actions are."""

from typing import Protocol

import torch
from attrs import frozen
from torch import Tensor

from marl_algo_qsim import losses
from marl_core import State, Stats, Transition


@frozen(kw_only=True, eq=False)
class Candidates:
    """The K candidate joint actions in each next state, which a similarity compares."""

    batch: Transition
    actions: Tensor  # [steps, K, agents] indices, or [steps, K, agents, dimensions] in [−1, 1]
    free: Tensor  # [steps, agents, ...] bool: whose actions are compared
    values: Tensor  # [steps, K, outputs]
    probabilities: Tensor | None  # [steps, agents, actions], by which discrete ones were drawn
    bandwidth: float
    adaptive: bool

    def products(self) -> Tensor:
        """u_k · u_j, [steps, K, K]. Choices count as one-hot."""
        if self.probabilities is None:
            return self.products_of(self.actions)
        counts = losses.agreements(self.actions.cpu().numpy(), self.free.cpu().numpy())
        return torch.from_numpy(counts).to(self.actions.device)

    def products_of(self, features: Tensor) -> Tensor:
        """[steps, K, K], from [steps, K, agents, ...]. Only the `free` agents count."""
        free = self.free[:, None]
        vectors = (features * (free if free.dim() == features.dim() else free[..., None])).flatten(
            2
        )
        return vectors @ vectors.mT

    def gaussian(self, products: Tensor) -> Tensor:
        return losses.gaussian(products, self.bandwidth, self.adaptive)


class Similarity(Protocol):
    """The protocol of a component that says how alike candidate joint actions are.

    It is built as `cls(settings, context)`.
    """

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        """[steps, K, K] between 0 and 1, and numbers to log."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
