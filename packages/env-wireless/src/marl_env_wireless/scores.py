"""The study's held-out scores. Every policy meets the same episodes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

import marl_core
from marl_env_wireless.scenarios import HEURISTICS, LEARNERS, Budget, in_cell
from marl_experiments import Estimate, Run, iqm_estimate


class Scores:
    def __init__(
        self, runs: Iterable[Run], budget: Budget, cell: Mapping[str, Any], own: Iterable[str] = ()
    ) -> None:
        """`cell` holds the `env.` settings that all the runs share. `own` names users' methods."""
        self.runs: dict[str, list[Run]] = defaultdict(list)
        for run in runs:
            self.runs[run.variant or ""].append(run)
        self.budget, self._cell, self.learners = budget, cell, [*LEARNERS, *own]
        self._played: dict[str, list[dict[str, float]]] = {}

    def by_seed(
        self, method: str, metric: str, changes: Mapping[str, Any] | None = None
    ) -> list[float]:
        """Of the last policies, in the cell with these changes. A heuristic has one value."""
        changes = changes or {}
        name = in_cell(method, changes)
        if name not in self._played:
            settings = {**self._cell, **changes, "eval.copies": 50}
            runs = (
                [] if method in HEURISTICS else self.runs[name if self.budget.retrain else method]
            )
            self._played[name] = [
                marl_core.evaluate(
                    policy, env="wireless", settings=settings, episodes=self.budget.episodes
                ).metrics
                for policy in [str(run.folder) for run in runs] or [HEURISTICS[method]]
            ]
        return [metrics[metric] for metrics in self._played[name]]

    def estimate(
        self, method: str, metric: str, changes: Mapping[str, Any] | None = None
    ) -> Estimate:
        return iqm_estimate([np.array(self.by_seed(method, metric, changes))])
