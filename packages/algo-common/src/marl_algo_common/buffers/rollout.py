"""The buffer `rollout`."""

from typing import Final

import attrs
import numpy as np

from marl_algo_common.buffers.batches import (
    restore_transition,
    stack_transitions,
    take_steps,
    transition_state,
)
from marl_algo_common.equations.advantages import RolloutSettings, advantages_and_targets
from marl_core import Array, Context, Needs, Rollouts, State, Transition
from marl_core.toolkit import ranges

_LONGEST_WAIT = 1_000  # steps of a copy, so that an endless episode is still learned from


class RolloutBuffer:
    """The buffer `rollout`, which holds the latest steps and computes their advantages.

    No value stands for what an agent is paid after it has left. So, once a task has paid such a
    reward, an open episode that an agent has left waits for the rollout in which it ends.
    """

    kind: Final = "rollouts"
    needs = Needs(images=True)
    Settings = RolloutSettings
    check_settings = ({"global_weight": 0.0}, {"form": "authors", "global_weight": 0.5})

    def __init__(self, settings: RolloutSettings, context: Context) -> None:
        self._settings, self._groups = settings, context.spec.agent_groups
        self._rng = np.random.default_rng(context.seed)
        self._steps: list[Transition] = []
        self._size = 0
        self._open = np.zeros(context.copies, int)  # the steps held of each copy's open episode
        self._pays_late = False
        self._order: Array | None = None  # what is left of this pass; None before any draw
        self._joined: tuple[Transition, Array, Array] | None = None
        self._lengths: Array | None = None

    def __len__(self) -> int:
        return self._size - (int(self._waiting().sum()) if self._pays_late else 0)

    def add(self, transition: Transition) -> None:
        if self._order is not None:
            held = zip(self._steps, self._held(), strict=True)
            self._begin([_only(step, copies) for step, copies in held if copies.any()])
            self._order = None
        self._append(transition)

    def _begin(self, steps: list[Transition]) -> None:
        self._steps, self._size, self._open, self._joined = [], 0, 0 * self._open, None
        self._lengths = None
        for step in steps:
            self._append(step)

    def _append(self, step: Transition) -> None:
        before = step.observation
        self._steps.append(step)
        self._size += np.count_nonzero(before.running)
        self._open = (self._open + 1) * step.next_observation.running
        self._pays_late |= bool(np.count_nonzero(step.reward[~before.active]))

    def _waiting(self) -> Array:
        """[copies]: how many of each copy's latest steps wait."""
        if not (self._pays_late and self._steps):
            return np.zeros_like(self._open)
        table = self._steps[-1].next_observation
        lacking = np.bincount(table.copy, ~table.active, len(self._open)) > 0
        return np.asarray(np.minimum(self._open, _LONGEST_WAIT) * lacking)

    def _held(self) -> Array:
        """[steps, copies] bool: what waits."""
        return np.asarray(np.arange(len(self._steps))[::-1, None] < self._waiting())

    def sample(self, size: int) -> Rollouts:
        """A pass's last batch also takes any remainder that is too small to stand alone."""
        if self._order is None or not len(self._order):
            self._order = self._rng.permutation(np.flatnonzero(self._ready()))
        count = size if len(self._order) >= 2 * size else len(self._order)
        steps, self._order = self._order[:count], self._order[count:]
        return self._batch(steps)

    def sample_sequences(self, size: int, length: int) -> Rollouts:
        """About `size` steps, in sequences of up to `length` consecutive steps of one episode."""
        if self._lengths is None:
            self._lengths = self._sequence_lengths(length)
        if self._order is None or not len(self._order):
            self._order = self._rng.permutation(np.flatnonzero(self._lengths))
        totals = self._lengths[self._order].cumsum()
        count = np.searchsorted(totals, size) + 1 if totals[-1] >= 2 * size else len(totals)
        firsts, self._order = self._order[:count], self._order[count:]
        lengths = self._lengths[firsts]
        times, sequence = ranges(0 * lengths, lengths)
        return self._batch(firsts[sequence] + times * len(self._open), lengths)

    def _ready(self) -> Array:
        """[steps, copies] bool: what can be drawn."""
        return np.asarray([step.observation.running for step in self._steps] & ~self._held())

    def _sequence_lengths(self, longest: int) -> Array:
        """[steps × copies]: the length of the sequence that starts there, or 0 if none does."""
        ready, copies = self._ready(), np.arange(len(self._open))
        lengths, first, goes_on = np.zeros(ready.shape, int), 0 * copies, copies < 0
        for time, step in enumerate(self._steps):
            first = np.where(goes_on & (time - first < longest), first, time)
            lengths[first, copies] += ready[time]
            goes_on = ready[time] & step.next_observation.running
        return lengths.ravel()

    def _batch(self, steps: Array, lengths: Array | None = None) -> Rollouts:
        if self._joined is None:
            joined = stack_transitions(self._steps)
            self._joined = (
                joined,
                *advantages_and_targets(joined, len(self._open), self._settings, self._groups),
            )
        table, advantage, target = self._joined
        fields, rows = take_steps(table, steps)
        return Rollouts(
            **fields, advantage=advantage[rows], value_target=target[rows], lengths=lengths
        )

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Each step is drawn once in a pass."""

    def state(self) -> State:
        return {
            "steps": [transition_state(step) for step in self._steps],
            "pays_late": self._pays_late,
            "order": self._order,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self._pays_late, self._order = state["pays_late"], state["order"]
        self._begin([restore_transition(step) for step in state["steps"]])
        self._rng.bit_generator.state = state["rng"]


def _only(step: Transition, copies: Array) -> Transition:
    """The step of `copies`, which went on after it, as if the others had stood still."""
    return attrs.evolve(
        step,
        observation=attrs.evolve(step.observation, running=copies),
        next_observation=attrs.evolve(step.next_observation, running=copies),
    )
