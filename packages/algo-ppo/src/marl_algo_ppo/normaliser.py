"""Standardising by running moments."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

CLIP = 10.0
_TOTALS = ("count", "running_mean", "squares")


class Normaliser(nn.Module):
    """What `absorb` sees takes effect only at `commit`, so it can hold still for a rollout."""

    mean: Tensor
    std: Tensor
    count: Tensor
    running_mean: Tensor
    squares: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("std", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("running_mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("squares", torch.zeros(size, dtype=torch.float64))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """The float64 totals stay on the CPU, because Apple's GPUs have no float64."""
        totals = {name: self._buffers.pop(name) for name in _TOTALS}
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._buffers.update(totals)
        return self

    def forward(self, x: Tensor) -> Tensor:
        """[rows, size], standardised and clipped to ±10."""
        return ((x - self.mean) / self.std).clamp(-CLIP, CLIP)

    def absorb(self, x: Tensor) -> None:
        """Welford's update, for [rows, size] at once."""
        if len(x):
            x = x.cpu().double()
            deviation = x - self.running_mean
            self.count += len(x)
            self.running_mean += deviation.sum(dim=0) / self.count
            self.squares += (deviation * (x - self.running_mean)).sum(dim=0)

    def commit(self) -> None:
        """A column that has never varied is only centred."""
        std = (self.squares / self.count.clamp(min=1)).clamp(min=0).sqrt()
        self.mean.copy_(self.running_mean.float())
        self.std.copy_(torch.where(std > 1e-6 * self.running_mean.abs() + 1e-12, std, 1.0).float())
