"""Priorities that are drawn from in logarithmic time."""

import numpy as np

from marl_core import Array

_FAN_OUT = 64  # wide, because each level costs several calls of NumPy
_FEW = 8  # slots that are quicker to update than to tell apart


class PriorityTree:
    """Numbers in slots, with their sums and maxima over ever larger blocks.

    A block's are always worked out afresh from its parts, so they never drift.
    """

    def __init__(self, slots: int) -> None:
        self._sums: list[Array] = []  # by level, from the slots up; each [blocks, fan-out]
        while not self._sums or slots > 1:
            slots = -(-slots // _FAN_OUT)
            self._sums.append(np.zeros((slots, _FAN_OUT)))
        self._maxima = [self._sums[0], *(np.zeros(level.shape) for level in self._sums[1:])]

    def __getitem__(self, slots: Array) -> Array:
        return self._sums[0].ravel()[slots]

    def __setitem__(self, slots: Array, values: Array | float) -> None:
        self._sums[0].ravel()[slots] = values
        for level in range(1, len(self._sums)):
            slots = slots // _FAN_OUT if len(slots) <= _FEW else np.unique(slots // _FAN_OUT)
            self._sums[level].ravel()[slots] = self._sums[level - 1][slots].sum(axis=1)
            self._maxima[level].ravel()[slots] = self._maxima[level - 1][slots].max(axis=1)

    def max(self) -> float:
        return float(self._maxima[-1].max())

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """[count] slots, each with a chance in proportion to its number."""
        slots = np.zeros(count, np.int64)
        for level in reversed(self._sums):
            bounds = level[slots].cumsum(axis=1)
            # A share lies in (0, 1], so the first bound to reach it is never an empty part's.
            drawn = (1 - rng.random((count, 1))) * bounds[:, -1:]
            slots = slots * _FAN_OUT + (bounds < drawn).sum(axis=1)
        return slots
