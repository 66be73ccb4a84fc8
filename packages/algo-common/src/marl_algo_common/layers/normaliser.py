"""Standardising by a mean and a spread."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from marl_core import Array
from marl_core.toolkit import Ranks


class Normaliser(nn.Module):
    """Standardises features by their running mean and standard deviation.

    What `observe` sees takes effect only at `commit`, so it can hold still for a rollout.

    With `agents` above one, each agent of a fixed team has its own mean and spread.
    """

    mean: Tensor  # [agents × size]
    std: Tensor

    def __init__(self, size: int, *, agents: int = 1, clip: float | None = 10.0) -> None:
        super().__init__()
        self.agents, self.clip = agents, clip
        self.register_buffer("mean", torch.zeros(agents * size))
        self.register_buffer("std", torch.ones(agents * size))
        # The count, the mean and the summed squared deviations. Apple's GPUs have no float64.
        self._totals: Array = np.zeros((3, agents * size))
        self._shared: Array = self._totals.copy()  # as all ranks had them at the last `commit`

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self._totals)

    def set_extra_state(self, state: Tensor) -> None:
        self._totals, self._shared = state.numpy().copy(), state.numpy().copy()

    def forward(self, x: Tensor) -> Tensor:
        """[rows, size], standardised and clipped."""
        own: Any = self._buffers  # quicker to reach than attributes
        mean, std = own["mean"], own["std"]
        if self.agents == 1:
            x = (x - mean).div_(std)
        elif len(mean):
            x = (x.reshape(-1, len(mean)) - mean).div_(std).view(x.shape)
        return x if self.clip is None else x.clamp(-self.clip, self.clip)

    def observe(self, x: Array) -> None:
        """Welford's update, for [rows, size] at once."""
        if x.size:
            count, mean, squares = self._totals
            x = x.reshape(-1, len(mean))
            deviation = x - mean
            count += len(x)
            mean += deviation.sum(axis=0) / count
            squares += (deviation * (x - mean)).sum(axis=0)

    def commit(self, sample: Array | None = None, ranks: Ranks | None = None) -> None:
        """Use what has been observed. A column that has never varied is only centred.

        Given a sample, [rows, size], each column is also divided by √(Σ r²) over its correlations
        r, so that many features which say one thing weigh as much as one.
        """
        if ranks and ranks.count > 1:
            self._pool(ranks)
        count, mean, squares = self._totals
        std = np.sqrt(np.maximum(squares, 0) / np.maximum(count, 1))
        std = np.where(std > 1e-6 * np.abs(mean) + 1e-12, std, 1.0)
        if sample is not None and sample.size:
            z = (sample.reshape(-1, len(mean)) - mean) / std
            z = z.reshape(len(z), self.agents, -1).transpose(1, 0, 2)
            std = std * np.sqrt(np.square(z.mT @ z / z.shape[1]).sum(axis=2).clip(min=1)).ravel()
        self.mean.copy_(torch.tensor(mean, dtype=torch.float32))
        self.std.copy_(torch.tensor(std, dtype=torch.float32))

    def _pool(self, ranks: Ranks) -> None:
        """Every rank's totals hold the shared ones, which must be counted once."""
        counts, means, squares = np.stack([*ranks.gather(self._totals), self._shared], axis=1)
        signs = np.array([1] * ranks.count + [1 - ranks.count])[:, None]
        count = (signs * counts).sum(axis=0)
        mean = (signs * counts * means).sum(axis=0) / np.maximum(count, 1)
        pooled = (signs * (squares + counts * np.square(means - mean))).sum(axis=0)
        self._totals = np.stack([count, mean, pooled])
        self._shared = self._totals.copy()
