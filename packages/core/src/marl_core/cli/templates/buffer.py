"""Replay that favours recent steps."""

from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge

from marl_core import (
    Array,
    Context,
    Needs,
    State,
    Transition,
    Transitions,
    from_columns,
    setting,
    to_columns,
)


class MyBuffer:
    kind: Final = "transitions"  # so it serves every learner that draws single steps
    needs = Needs(team="fixed", edges=False, fixed_sizes=True)  # what `to_columns` can hold
    check_settings = ({"capacity": 20},)  # so that the checks see it overflow

    @frozen
    class Settings:
        capacity: int = setting(100_000, "Number of steps kept; the oldest give way.", ge(1))
        recency: float = setting(1.5, "Bias toward recent steps; 1 draws uniformly.", ge(1))

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings, self.spec = settings, context.spec
        self.columns: dict[str, Array] = {}  # each [capacity, ...]
        self.added = 0
        self.rng = np.random.default_rng(context.seed)

    def __len__(self) -> int:
        return min(self.added, self.settings.capacity)

    def add(self, transition: Transition) -> None:
        count = int(transition.observation.running.sum())
        slots = (self.added + np.arange(count)) % self.settings.capacity
        for name, values in to_columns(self.spec, transition).items():
            self.column(name, values)[slots] = values
        self.added += count

    def column(self, name: str, like: Array) -> Array:
        if name not in self.columns:
            self.columns[name] = np.zeros((self.settings.capacity, *like.shape[1:]), like.dtype)
        return self.columns[name]

    def sample(self, size: int) -> Transitions:
        ages = (len(self) * self.rng.random(size) ** self.settings.recency).astype(int)
        slots = (self.added - 1 - ages) % self.settings.capacity
        drawn = {name: column[slots] for name, column in self.columns.items()}
        return Transitions(**from_columns(drawn), keys=slots, weights=np.ones(size, np.float32))

    def prioritise(self, keys: Array, errors: Array) -> None:
        """A learner says here how wrong it was on a batch. This buffer has no use for that."""

    def state(self) -> State:
        columns = {name: column[: len(self)] for name, column in self.columns.items()}
        return {"columns": columns, "added": self.added, "rng": self.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self.added, self.rng.bit_generator.state = state["added"], state["rng"]
        for name, values in state["columns"].items():
            self.column(name, values)[: len(values)] = values
