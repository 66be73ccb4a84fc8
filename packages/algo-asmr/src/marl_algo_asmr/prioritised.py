"""Prioritised replay of steps of any size."""

from typing import Final

import attrs
import numpy as np
from attrs import frozen
from attrs.validators import ge, gt, le

from marl_algo_common import (
    require_memory,
    restore_transition,
    stack_transitions,
    take_steps,
    transition_state,
)
from marl_core import Array, Context, State, Transition, Transitions, setting


class PrioritisedReplay:
    """A step's chance goes as its latest error to the power α. A new one has the top priority."""

    kind: Final = "transitions"
    check_settings = ({"capacity": 30}, {"megabytes": 0.005})

    @frozen(kw_only=True)
    class Settings:
        capacity: int = setting(5_000, "Steps kept; the oldest give way.", ge(1))
        megabytes: float = setting(250.0, "They also give way to stay within this.", gt(0))
        priority_exponent: float = setting(0.6, "α; 0 draws uniformly.", ge(0))
        initial_correction: float = setting(
            0.4, "β at the start. It reaches 1 at the run's end.", ge(0), le(1)
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        require_memory(int(settings.megabytes * 1e6), "The replay buffer", "buffer.megabytes")
        self._settings, self._span = settings, context.steps
        self._rng = np.random.default_rng(context.seed)
        self._steps: list[Transition] = []
        self._priorities: Array = np.zeros(0)
        self._added = self._bytes = 0

    def __len__(self) -> int:
        return len(self._steps)

    def add(self, transition: Transition) -> None:
        for copy in np.flatnonzero(transition.observation.running):
            step = Transition(**take_steps(transition, np.array([copy]))[0])
            self._steps.append(step)
            self._priorities = np.append(self._priorities, self._priorities.max(initial=1e-6))
            self._added += 1
            self._bytes += _size(step)
        limit = self._settings.megabytes * 1e6
        while len(self) > self._settings.capacity or (self._bytes > limit and len(self) > 1):
            self._bytes -= _size(self._steps.pop(0))
            self._priorities = self._priorities[1:]

    def sample(self, size: int) -> Transitions:
        chances = self._priorities**self._settings.priority_exponent
        index = self._rng.choice(len(self), size, p=chances / chances.sum())
        start = self._settings.initial_correction
        weights = chances[index] ** -(start + (1 - start) * min(self._added / self._span, 1))
        return Transitions(
            **attrs.asdict(stack_transitions([self._steps[i] for i in index]), recurse=False),
            keys=index + self._added - len(self),
            weights=(weights / weights.max()).astype(np.float32),
        )

    def prioritise(self, keys: Array, errors: Array) -> None:
        index = keys - (self._added - len(self))
        self._priorities[index[index >= 0]] = np.abs(errors[index >= 0]) + 1e-6

    def state(self) -> State:
        return {
            "steps": [transition_state(step) for step in self._steps],
            "priorities": self._priorities,
            "added": self._added,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self._steps = [restore_transition(step) for step in state["steps"]]
        self._priorities, self._added = state["priorities"], state["added"]
        self._bytes = sum(map(_size, self._steps))
        self._rng.bit_generator.state = state["rng"]


def _size(node: object) -> int:
    if isinstance(node, Transition):
        node = transition_state(node)
    return sum(map(_size, node.values())) if isinstance(node, dict) else getattr(node, "nbytes", 0)
