"""An episode of every copy, written down so that its decisions can be made again together.

A graph kept from step to step would take hundreds of times the memory, and never fit a cache.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from marl_algo_pomo.decoding import choosing
from marl_core import Array, Observation, Transition


class Decisions(NamedTuple):
    """A chunk of the history, for a run of groups. Each array is [groups, count, ...]."""

    groups: slice
    features: Array
    legal: Array
    actions: Array
    places: Array  # in a flattened [steps, rows]
    real: Array  # bool: false where a group has run out


class _Step(NamedTuple):
    """Each is [rows, ...]."""

    actions: Array
    acting: Array
    free: Array  # bool: it had a choice
    features: Array
    packed_mask: Array


class History:
    def __init__(self, first: Observation, nodes: int) -> None:
        self.played = first.acting.reshape(len(first.running), -1)  # [copies, rollouts]
        self.returns = np.zeros(len(first.copy))
        self.ended = False
        self._nodes = nodes
        self._steps: list[_Step] = []

    def add(self, transition: Transition) -> None:
        before = transition.observation
        assert before.mask is not None
        packed = np.packbits(before.mask[:, : self._nodes], axis=1)
        step = _Step(transition.action, before.acting, choosing(before), before.features, packed)
        self._steps.append(step)
        self.returns += transition.reward
        self.ended = not transition.next_observation.running.any()

    def has_decisions(self) -> bool:
        return any(step.free.any() for step in self._steps)

    def chose(self, action: Array) -> Array:
        """[steps, rows] bool: where each row played its one of [rows]."""
        return np.array([(step.actions == action) & step.acting for step in self._steps])

    def chunks(self, groups: int, size: int) -> Iterator[Decisions]:
        """Every decision that had a choice, about `size` at a time."""
        actions, _, free, features, packed = map(np.concatenate, zip(*self._steps, strict=True))
        places: Array = np.arange(len(actions)).reshape(len(self._steps), groups, -1)
        places = places.swapaxes(0, 1).reshape(groups, -1)
        real = free[places]
        places = np.take_along_axis(places, np.argsort(~real, axis=1, kind="stable"), axis=1)
        counts = real.sum(axis=1)
        together = max(size // max(counts.max(), 1), 1)
        for first, start in product(range(0, groups, together), range(0, counts.max(), size)):
            some = slice(first, first + together)
            columns = np.arange(start, min(start + size, counts[some].max()))
            if columns.size:
                at = places[some, columns]
                yield Decisions(
                    groups=some,
                    features=features.take(at, axis=0),
                    legal=np.unpackbits(packed.take(at, axis=0), 2, self._nodes).view(bool),
                    actions=actions.take(at),
                    places=at,
                    real=columns < counts[some, None],
                )
