"""Running sums: each episode's metrics, and the means between two lines of the log."""

import math

import numpy as np

from marl_core.contracts.plain_data import State, Stats
from marl_core.contracts.records import EnvSpec, Observation, Step


def metric_names(spec: EnvSpec) -> list[str]:
    """List the metrics that every episode of this environment has."""
    returns = (f"return/{group}" for group in spec.groups)
    return list(dict.fromkeys(["return", *returns, "length", *spec.metrics]))


class EpisodeTally:
    """Adds each copy's length and return, and each group's, to the environment's own metrics."""

    def __init__(self, copies: int, spec: EnvSpec) -> None:
        self._optional, self._groups = spec.optional_metrics, spec.groups
        self._returns = np.zeros(copies)
        self._by_agent = np.zeros((copies, (spec.team or 0) * bool(spec.groups)))
        self._lengths = np.zeros(copies, np.int64)

    def add(self, observation: Observation, step: Step) -> dict[int, dict[str, float]]:
        """Count a step. Gives the metrics of the episodes that it ended, by copy."""
        self._returns += np.bincount(observation.copy, step.reward, len(self._returns))
        if self._groups:
            self._by_agent += step.reward.reshape(self._by_agent.shape)
        self._lengths += observation.running
        ended = np.flatnonzero(step.terminated | step.truncated)
        return {int(copy): self.close(copy, step) for copy in ended}

    def close(self, copy: int, last: Step) -> dict[str, float]:
        totals = {"return": float(self._returns[copy])}
        for group, agents in self._groups.items():
            totals[f"return/{group}"] = float(self._by_agent[copy, list(agents)].sum())
        totals["length"] = float(self._lengths[copy])
        totals |= {name: float(values[copy]) for name, values in last.metrics.items()}
        self._returns[copy] = self._lengths[copy] = self._by_agent[copy] = 0
        return {k: v for k, v in totals.items() if not (k in self._optional and math.isnan(v))}

    def state(self) -> State:
        return {"returns": self._returns, "by_agent": self._by_agent, "lengths": self._lengths}

    def restore(self, state: State) -> None:
        self._returns, self._lengths = state["returns"].copy(), state["lengths"].copy()
        self._by_agent = state["by_agent"].copy()


class Means:
    """Averages numbers by name."""

    def __init__(self) -> None:
        self._totals: dict[str, list[float]] = {}  # name: [sum, count]

    def add(self, stats: Stats, prefix: str = "") -> None:
        for name, value in stats.items():
            total = self._totals.setdefault(prefix + name, [0.0, 0])
            total[0] += float(value)
            total[1] += 1

    def merge(self, state: State) -> None:
        """Also count what another had gathered."""
        for name, (total, count) in state.items():
            own = self._totals.setdefault(name, [0.0, 0])
            own[0] += total
            own[1] += count

    def take(self) -> dict[str, float]:
        """The means so far, after which counting starts afresh."""
        means = {name: total / count for name, (total, count) in sorted(self._totals.items())}
        self._totals = {}
        return means

    def state(self) -> State:
        return {name: list(total) for name, total in self._totals.items()}

    def restore(self, state: State) -> None:
        self._totals = {name: list(total) for name, total in state.items()}
