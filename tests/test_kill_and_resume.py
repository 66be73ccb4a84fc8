"""Every installed learner ends the same, however often its process is stopped."""

import json
import signal
import subprocess
import sys
import time

import pytest
from core_samples import outcome

import marl_core
from marl_core.discovery import Registry
from marl_core.needs import needs_of
from marl_core.testing import ToyEnv, toys_for

CHILD = """
import json, sys, marl_core
from marl_core.testing import ToyEnv
config, folder = json.loads(sys.argv[1]), sys.argv[2]
if config:
    marl_core.run(config, env=ToyEnv, out=folder, progress=False)
else:
    marl_core.resume(folder, components=[ToyEnv], progress=False)
"""


def logged_past(folder, step):
    path = folder / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return bool(lines) and json.loads(lines[-1])["step"] >= step


def stop(config, folder, number, when):
    with subprocess.Popen([sys.executable, "-c", CHILD, json.dumps(config), folder]) as process:
        try:
            while not when():
                assert process.poll() is None, "the run ended before it could be stopped"
                time.sleep(0.0005)
        finally:
            process.send_signal(number)


@pytest.mark.parametrize("component", Registry().of_kind("learner"), ids=lambda c: c.name)
def test_a_killed_run_ends_like_an_unbroken_one(tmp_path, component):
    cls = component.load()
    config = {
        "steps": 800,
        "copies": 2,
        "log_every": 10,
        "checkpoint_every": 0.1,
        "eval": {"every": 50, "episodes": 2},
        "env": toys_for(needs_of(cls))[-1],
        "learner": {**getattr(cls, "check_settings", [{}])[-1], "name": component.name},
    }
    marl_core.run(config, env=ToyEnv, out=tmp_path / "whole", progress=False)

    folder = tmp_path / "broken"
    saving = folder / ".partial"
    stop(config, folder, signal.SIGKILL, lambda: logged_past(folder, 70) and saving.exists())
    stop(None, folder, signal.SIGKILL, lambda: logged_past(folder, 400))
    assert json.loads((folder / "run.json").read_text())["status"] == "running"
    marl_core.resume(folder, components=[ToyEnv], progress=False)
    assert outcome(folder) == outcome(tmp_path / "whole")
