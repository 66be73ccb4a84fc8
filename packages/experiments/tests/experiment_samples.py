"""A plugin that worker processes can find, and finished runs with chosen scores."""

import json
import os
import signal
import time
from pathlib import Path

import attrs
import numpy as np
import tomli_w
from core_samples import Reinforce

from marl_core import Chart, Component, RunResult, hookimpl, setting
from marl_core.storage.run_folder import summary_of
from marl_core.testing import ToyEnv


class Moody(Reinforce):
    """Its troubles depend on files and clocks, and never change what it learns."""

    @attrs.frozen
    class Settings:
        rate: float = setting(0.03, "Step size.")
        note: str = setting("", "Any text.")
        trouble: str = setting("", "'raise' or 'die', while the file $TROUBLE exists.")

    def __init__(self, settings, context, buffer):
        super().__init__(settings, context, buffer)
        self.trouble = settings.trouble

    def update(self):
        if Path(os.environ.get("SLOW", "/nonexistent")).exists():
            time.sleep(0.05)
        if self.trouble and Path(os.environ["TROUBLE"]).exists():
            if self.trouble == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            raise RuntimeError("a bad <b>mood</b>")
        return {"mood/a": self.baseline, "mood/b": self.weights.sum(), **super().update()}


class Painted(ToyEnv):
    frame_rate = 5.0

    def draw(self, copy):
        return np.full((30, 40, 3), 40 * self._games[copy]["time"], np.uint8)


class Imported(Painted):
    def __init__(self, settings, copies, task):
        super().__init__(settings, copies)

    @staticmethod
    def imports_module(task):
        return True


@hookimpl
def marl_components():
    return [
        Component("env", "painted", Painted, ""),
        Component("env", "imported:", Imported, ""),
        Component("learner", "moody", Moody, ""),
    ]


@hookimpl
def marl_charts():
    return [Chart("Moods", "mood/*", "Two of them.")]


def config(**more):
    return {
        "steps": 120,
        "log_every": 10,
        "eval": {"every": 40, "episodes": 2},
        "env": {"name": "painted"},
        "learner": {"name": "moody"},
    } | more


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def logged(folder):
    path = folder / "metrics.jsonl"
    return path.read_text().count("\n") if path.exists() else 0


def fake_run(folder, score, *, seed=0, lower=False, status="finished", **tables):
    """Its evaluations rise evenly from zero, and overshoot on the way."""
    folder.mkdir(parents=True)
    layer = {"steps": 30, "seed": seed, "env": {"name": "maze"}, "learner": {"name": "a"}} | tables
    (folder / "config.toml").write_text(tomli_w.dumps(layer), encoding="utf-8")
    lines = [
        {"step": step, "seconds": step / 10, "episodes": step, "eval/gain": value, "q": 2 * score}
        for step, value in ((0, 0), (10, score / 2), (20, 9 * score), (30, score))
    ]
    (folder / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    result = RunResult(
        folder=folder,
        status=status,
        env=layer["env"]["name"],
        env_imports_module=False,
        learner=layer["learner"]["name"],
        step=30,
        seconds=3.0,
        score="gain",
        lower_is_better=["gain"] * lower,
        evaluation={"gain": score},
        evaluation_step=30,
        best_score=9 * score,
        best_step=20,
        versions={"python": "3"},
    )
    (folder / "run.json").write_text(json.dumps(summary_of(result)))
    return folder
