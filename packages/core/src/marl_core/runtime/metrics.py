"""Running sums: each episode's metrics, and the means between two lines of the log."""

import math

import numpy as np

from marl_core.contracts.plain_data import State, Stats
from marl_core.contracts.records import Observation, Step


class EpisodeTally:
    """Adds each copy's return and length to the environment's own metrics."""

    def __init__(self, copies: int, optional: tuple[str, ...]) -> None:
        self._optional = optional
        self._returns = np.zeros(copies)
        self._lengths = np.zeros(copies, np.int64)

    def add(self, observation: Observation, step: Step) -> dict[int, dict[str, float]]:
        """Count a step. Gives the metrics of the episodes that it ended, by copy."""
        self._returns += np.bincount(observation.copy, step.reward, len(self._returns))
        self._lengths += observation.running
        ended = np.flatnonzero(step.terminated | step.truncated)
        return {int(copy): self.close(copy, step) for copy in ended}

    def close(self, copy: int, last: Step) -> dict[str, float]:
        totals = {"return": float(self._returns[copy]), "length": float(self._lengths[copy])}
        totals |= {name: float(values[copy]) for name, values in last.metrics.items()}
        self._returns[copy] = self._lengths[copy] = 0
        return {k: v for k, v in totals.items() if not (k in self._optional and math.isnan(v))}

    def state(self) -> State:
        return {"returns": self._returns, "lengths": self._lengths}

    def restore(self, state: State) -> None:
        self._returns, self._lengths = state["returns"].copy(), state["lengths"].copy()


class Means:
    """Averages numbers by name."""

    def __init__(self) -> None:
        self._totals: dict[str, list[float]] = {}  # name: [sum, count]

    def add(self, stats: Stats, prefix: str = "") -> None:
        for name, value in stats.items():
            total = self._totals.setdefault(prefix + name, [0.0, 0])
            total[0] += float(value)
            total[1] += 1

    def take(self) -> dict[str, float]:
        """The means so far, after which counting starts afresh."""
        means = {name: total / count for name, (total, count) in sorted(self._totals.items())}
        self._totals = {}
        return means

    def state(self) -> State:
        return {name: list(total) for name, total in self._totals.items()}

    def restore(self, state: State) -> None:
        self._totals = {name: list(total) for name, total in state.items()}
