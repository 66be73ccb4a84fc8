"""Averages of what updates log, read from the device once for them all."""

from collections.abc import Mapping

import torch
from torch import Tensor

from marl_core.toolkit import Means

Measured = Mapping[str, Tensor | float]
"""Numbers to log. Left as tensors of one element, they don't make an update wait for a GPU."""


class TensorMeans:
    """Averages numbers and tensors by name, and fetches them from the device only at the end."""

    def __init__(self) -> None:
        self._means = Means()
        self._names: list[str] = []
        self._tensors: list[Tensor] = []

    def add(self, measured: Measured) -> None:
        for name, value in measured.items():
            if isinstance(value, Tensor) and not value.is_cpu:
                self._names.append(name)
                self._tensors.append(value.detach().reshape(()))
            else:
                self._means.add({name: value.item() if isinstance(value, Tensor) else value})

    def take(self) -> dict[str, float]:
        """The means so far, after which counting starts afresh."""
        if self._tensors:
            for name, value in zip(self._names, torch.stack(self._tensors).tolist(), strict=True):
                self._means.add({name: value})
            self._names, self._tensors = [], []
        return self._means.take()
