"""The buffer `rollout`."""

from typing import Final

import numpy as np

from marl_algo_common import restore_transition, stack_transitions, take_steps, transition_state
from marl_algo_ppo.advantages import advantages_and_targets
from marl_algo_ppo.config import RolloutSettings
from marl_core import Array, Context, Rollouts, State, Transition


class RolloutBuffer:
    kind: Final = "rollouts"
    Settings = RolloutSettings
    check_settings = ({"global_weight": 0.0}, {"form": "authors", "global_weight": 0.5})

    def __init__(self, settings: RolloutSettings, context: Context) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(context.seed)
        self._steps: list[Transition] = []
        self._size = 0
        self._order: Array | None = None  # what is left of this pass; None before any draw
        self._joined: tuple[Transition, Array, Array] | None = None

    def __len__(self) -> int:
        return self._size

    def add(self, transition: Transition) -> None:
        if self._order is not None:
            self._steps, self._size, self._order, self._joined = [], 0, None, None
        self._steps.append(transition)
        self._size += int(transition.observation.running.sum())

    def sample(self, size: int) -> Rollouts:
        """A pass's last batch also takes any remainder that is too small to stand alone."""
        if self._joined is None:
            self._joined = (
                stack_transitions(self._steps),
                *advantages_and_targets(self._steps, self._settings),
            )
        table, advantage, target = self._joined
        if self._order is None or not len(self._order):
            self._order = self._rng.permutation(np.flatnonzero(table.observation.running))
        count = size if len(self._order) >= 2 * size else len(self._order)
        copies, self._order = self._order[:count], self._order[count:]
        fields, rows = take_steps(table, copies)
        return Rollouts(**fields, advantage=advantage[rows], value_target=target[rows])

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Each step is drawn once in a pass."""

    def state(self) -> State:
        return {
            "steps": [transition_state(step) for step in self._steps],
            "size": self._size,
            "order": self._order,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self._steps = [restore_transition(step) for step in state["steps"]]
        self._size, self._order, self._joined = state["size"], state["order"], None
        self._rng.bit_generator.state = state["rng"]
