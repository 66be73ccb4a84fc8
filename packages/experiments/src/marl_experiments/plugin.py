"""Registration, and what is done as runs go on. Heavy modules load only when they are needed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import marl_experiments
from marl_core import Component, Kind, hookimpl
from marl_experiments import tensorboard, weights_and_biases

if TYPE_CHECKING:
    from marl_core import RunResult, RunSettings

REPORT = "report.html"
_COMMANDS = {
    "sweep": "Run a grid of configurations, here or on Slurm.",
    "tune": "Search for good settings, here or on Slurm.",
    "compare": "Compare runs over their seeds.",
    "report": "Write one HTML page about a run or a sweep.",
}


@hookimpl
def marl_components() -> list[Component]:
    commands = (
        Component("command", name, f"marl_experiments.commands:{name}", summary)
        for name, summary in _COMMANDS.items()
    )
    measures = "marl_experiments.claims.measures"
    return [
        *commands,
        Component(
            "measure",
            "held-out",
            f"{measures}:HeldOut",
            "The last policy's score on unseen episodes",
        ),
        Component(
            "measure",
            "over-training",
            f"{measures}:OverTraining",
            "A logged metric's mean, maximum or oscillation",
        ),
    ]


@hookimpl
def marl_kinds() -> list[Kind]:
    return [Kind("sweep"), Kind("measure", ("measure",))]


@hookimpl
def marl_run_started(folder: Path, config: RunSettings, step: int) -> None:
    (folder / REPORT).unlink(missing_ok=True)  # it would describe an earlier end
    if os.environ.get("MARL_TENSORBOARD") != "0" and find_spec("tensorboardX"):
        tensorboard.start(folder, step)
    if project := os.environ.get("MARL_WANDB"):
        weights_and_biases.start(folder, project, config.to_layer())


@hookimpl
def marl_metrics(folder: Path, line: Mapping[str, float]) -> None:
    tensorboard.log(folder, line)
    weights_and_biases.log(folder, line)


@hookimpl
def marl_run_ended(result: RunResult, components: Sequence[type | str]) -> None:
    tensorboard.close(result.folder)
    weights_and_biases.close(result.folder, failed=result.status == "failed")
    # An interrupted run is to go on, and whoever stopped it is waiting.
    if os.environ.get("MARL_REPORT") != "0" and result.status != "interrupted":
        marl_experiments.write_report(result.folder, env=result.env, components=components)
