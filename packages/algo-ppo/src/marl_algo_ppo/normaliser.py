"""Standardising by running moments."""

import torch
from torch import Tensor, nn

CLIP = 10.0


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

    def forward(self, x: Tensor) -> Tensor:
        """[rows, size], standardised and clipped to ±10."""
        return ((x - self.mean) / self.std).clamp(-CLIP, CLIP)

    def absorb(self, x: Tensor) -> None:
        """Welford's update, for [rows, size] at once."""
        if len(x):
            deviation = x.double() - self.running_mean
            self.count += len(x)
            self.running_mean += deviation.sum(dim=0) / self.count
            self.squares += (deviation * (x - self.running_mean)).sum(dim=0)

    def commit(self) -> None:
        """A column that has never varied is only centred."""
        std = (self.squares / self.count.clamp(min=1)).clamp(min=0).sqrt()
        self.mean.copy_(self.running_mean)
        self.std.copy_(torch.where(std > 1e-6 * self.running_mean.abs() + 1e-12, std, 1.0))
