"""The buffer `rollout`."""

from typing import Final

import attrs
import numpy as np

from marl_algo_common import restore_transition, stack_transitions, take_steps, transition_state
from marl_algo_ppo.advantages import advantages_and_targets
from marl_algo_ppo.config import RolloutSettings
from marl_core import Array, Context, Rollouts, State, Transition

_LONGEST_WAIT = 1_000  # steps of a copy, so that an endless episode is still learned from


class RolloutBuffer:
    """The steps since the last update.

    No value stands for what an agent is paid after it has left. So, once a task has paid such a
    reward, an open episode that an agent has left waits for the rollout in which it ends.
    """

    kind: Final = "rollouts"
    Settings = RolloutSettings
    check_settings = ({"global_weight": 0.0}, {"form": "authors", "global_weight": 0.5})

    def __init__(self, settings: RolloutSettings, context: Context) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(context.seed)
        self._steps: list[Transition] = []
        self._size = 0
        self._open = np.zeros(context.copies, int)  # the steps held of each copy's open episode
        self._pays_late = False
        self._order: Array | None = None  # what is left of this pass; None before any draw
        self._joined: tuple[Transition, Array, Array] | None = None

    def __len__(self) -> int:
        return self._size - int(self._waiting().sum())

    def add(self, transition: Transition) -> None:
        if self._order is not None:
            held = zip(self._steps, self._held(), strict=True)
            self._begin([_only(step, copies) for step, copies in held if copies.any()])
            self._order = None
        self._append(transition)

    def _begin(self, steps: list[Transition]) -> None:
        self._steps, self._size, self._open, self._joined = [], 0, 0 * self._open, None
        for step in steps:
            self._append(step)

    def _append(self, step: Transition) -> None:
        before = step.observation
        self._steps.append(step)
        self._size += int(before.running.sum())
        self._open = (self._open + 1) * step.next_observation.running
        self._pays_late |= bool(step.reward[~before.active].any())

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
        if self._joined is None:
            self._joined = (
                stack_transitions(self._steps),
                *advantages_and_targets(self._steps, self._settings),
            )
        table, advantage, target = self._joined
        if self._order is None or not len(self._order):
            ready = table.observation.running & ~self._held().ravel()
            self._order = self._rng.permutation(np.flatnonzero(ready))
        count = size if len(self._order) >= 2 * size else len(self._order)
        copies, self._order = self._order[:count], self._order[count:]
        fields, rows = take_steps(table, copies)
        return Rollouts(**fields, advantage=advantage[rows], value_target=target[rows])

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
        self._pays_late, self._order = state.get("pays_late", False), state["order"]  # format 1
        self._begin([restore_transition(step) for step in state["steps"]])
        self._rng.bit_generator.state = state["rng"]


def _only(step: Transition, copies: Array) -> Transition:
    """The step of `copies`, which went on after it, as if the others had stood still."""
    return attrs.evolve(
        step,
        observation=attrs.evolve(step.observation, running=copies),
        next_observation=attrs.evolve(step.next_observation, running=copies),
    )
