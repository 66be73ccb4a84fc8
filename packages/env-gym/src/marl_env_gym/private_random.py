"""Making a task that draws from the global generators repeatable."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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


def _set_states(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])
