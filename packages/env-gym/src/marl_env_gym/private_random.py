"""Making a task that draws from the global generators repeatable."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np


def global_states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def same_states(first: tuple[Any, Any], second: tuple[Any, Any]) -> bool:
    return first[0] == second[0] and all(map(np.array_equal, first[1], second[1]))


class PrivateStates:
    """States for the global generators, kept apart from the process's own."""

    def __init__(self) -> None:
        self._states = global_states()

    @contextmanager
    def in_use(self, seed: int | None = None) -> Iterator[None]:
        outer = global_states()
        _set_states(self._states)
        if seed is not None:
            random.seed(seed)
            np.random.seed(seed)
        try:
            yield
        finally:
            self._states = global_states()
            _set_states(outer)


class PrivateRandom(gymnasium.Wrapper[Any, Any, Any, Any]):
    """While the task runs, `random` and `np.random` are its own, seeded by its episode."""

    def __init__(self, make: Callable[[], gymnasium.Env[Any, Any]]) -> None:
        self._private = PrivateStates()
        with self._private.in_use(seed=0):
            super().__init__(make())

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        with self._private.in_use(seed):
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        with self._private.in_use():
            return self.env.step(action)


def _set_states(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])
