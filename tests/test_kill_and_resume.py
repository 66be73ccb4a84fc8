"""Every installed learner ends the same, however often its process is stopped."""

import json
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
import json, pkgutil, sys, marl_core
config, folder, toy = json.loads(sys.argv[1]), sys.argv[2], pkgutil.resolve_name(sys.argv[3])
if config:
    marl_core.run(config, env=toy, out=folder, progress=False)
else:
    marl_core.resume(folder, components=[toy], progress=False)
"""


def logged_past(folder, step):
    path = folder / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return bool(lines) and json.loads(lines[-1])["step"] >= step


def kill(config, folder, toy, when):
    arguments = json.dumps(config), folder, f"{toy.__module__}:{toy.__name__}"
    with subprocess.Popen([sys.executable, "-c", CHILD, *arguments]) as process:
        try:
            while not when():
                assert process.poll() is None, "the run ended before it could be stopped"
                time.sleep(0.0005)
        finally:
            process.kill()


@pytest.mark.parametrize("component", Registry().of_kind("learner"), ids=lambda c: c.name)
def test_a_killed_run_ends_like_an_unbroken_one(tmp_path, component):
    cls = component.load()
    env = {"name": ToyEnv, **getattr(cls, "check_envs", toys_for(needs_of(cls)))[-1]}
    toy = env.pop("name")
    config = {
        "steps": 800,
        "copies": 2,
        "log_every": 10,
        "checkpoint_every": 0.1,
        "eval": {"every": 50, "episodes": 2},
        "env": env,
        "learner": {**getattr(cls, "check_settings", [{}])[-1], "name": component.name},
    }
    marl_core.run(config, env=toy, out=tmp_path / "whole", progress=False)

    folder = tmp_path / "broken"
    saving = folder / ".partial"
    kill(config, folder, toy, lambda: logged_past(folder, 70) and saving.exists())
    kill(None, folder, toy, lambda: logged_past(folder, 400))
    assert json.loads((folder / "run.json").read_text())["status"] == "running"
    marl_core.resume(folder, components=[toy], progress=False)
    assert outcome(folder) == outcome(tmp_path / "whole")
