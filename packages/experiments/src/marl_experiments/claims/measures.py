"""The kind of component `measure`: one number that says how a finished run did."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from attrs import frozen
from attrs.validators import ge, lt

import marl_core
from marl_core import UsageError, setting
from marl_core.toolkit import suggestion


class Measure(Protocol):
    """The protocol of a measure, which gives one number for a finished run.

    It is built as `cls(settings)`.
    """

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        """`components` are the user's own classes and modules, with which the run opens."""


class HeldOut:
    """The last policy's mean score on episodes that no run has seen."""

    @frozen(kw_only=True)
    class Settings:
        metric: str | None = setting(None, "Metric to average; unset means the task's own score.")
        episodes: int = setting(200, "Number of held-out episodes.", ge(1))

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        result = marl_core.read_run(folder).result
        metric = self._settings.metric or result.score
        scores = marl_core.evaluate(folder, episodes=self._settings.episodes, components=components)
        if metric not in {*scores.metrics, *result.optional_metrics}:
            raise UsageError(f"There is no metric '{metric}'. {suggestion(metric, scores.metrics)}")
        return scores.metrics.get(metric, 0.0)


class OverTraining:
    """A summary of what the run logged under one name."""

    @frozen(kw_only=True)
    class Settings:
        metric: str | None = setting(
            None, "Name in metrics.jsonl; unset means the evaluations of the task's own score."
        )
        summary: Literal["mean", "largest", "oscillation"] = setting(
            "mean", "Their mean, their maximum, or the mean absolute change from one to the next."
        )
        start: float = setting(
            0.0, "Fraction of the run that is left out at its start.", ge(0), lt(1)
        )

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        settings, run = self._settings, marl_core.read_run(folder)
        name = settings.metric or f"eval/{run.result.score}"
        lines = [line for line in run.metrics if line["step"] >= settings.start * run.result.step]
        values = [line[name] for line in lines if name in line]
        if len(values) < 1 + (settings.summary == "oscillation"):
            hint = suggestion(name, {key for line in run.metrics for key in line} - {name})
            raise UsageError(f"{folder} has too few values of '{name}' to measure. {hint}")
        if settings.summary == "oscillation":
            return float(np.abs(np.diff(values)).mean())
        return float(np.max(values) if settings.summary == "largest" else np.mean(values))
