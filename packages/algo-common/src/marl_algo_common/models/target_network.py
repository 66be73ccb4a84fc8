"""Target networks: copies that follow the online networks slowly."""

import copy
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from marl_algo_common.saving import module_state, restore_module
from marl_core import State

M = TypeVar("M", bound=nn.Module)


class TargetNetwork(Generic[M]):
    """A copy of a network that follows it slowly, for computing TD targets."""

    def __init__(self, online: M) -> None:
        self.network = copy.deepcopy(online).requires_grad_(False).eval()
        self._online = online
        self._tensors: dict[str, tuple[list[Tensor], ...]] = {}

    @torch.no_grad()
    def follow(self, rate: float, part: str = "") -> None:
        """θ_target ← (1 − τ) θ_target + τ θ, in all of it or in the submodule named `part`.

        Buffers, such as the statistics of batch normalisation, are copied.
        """
        if part not in self._tensors:  # listing them takes longer than the step
            own, online = self.network.get_submodule(part), self._online.get_submodule(part)
            groups = own.parameters(), online.parameters(), own.buffers(), online.buffers()
            self._tensors[part] = tuple(map(list, groups))
        weights, online_weights, buffers, online_buffers = self._tensors[part]
        torch._foreach_lerp_(weights, online_weights, rate)
        for buffer, source in zip(buffers, online_buffers, strict=True):
            buffer.copy_(source)

    def copy(self) -> None:
        self.network.load_state_dict(self._online.state_dict())

    def state(self) -> State:
        return module_state(self.network)

    def restore(self, state: State) -> None:
        restore_module(self.network, state)
