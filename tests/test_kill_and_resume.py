"""Every installed learner ends the same, however often its process is stopped."""

import json
import multiprocessing
import time
from functools import partial

import pytest
from core_samples import outcome
from learner_toys import last_toy

import marl_core
from marl_core.plugins.registry import Registry

# Each child is forked from one clean process, which has spent the seconds that torch takes to load.
CHILDREN = multiprocessing.get_context("forkserver")
CHILDREN.set_forkserver_preload(["torch", "marl_core.runtime.run", "marl_core.testing"])


def logged_past(folder, step):
    path = folder / "metrics.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return bool(lines) and json.loads(lines[-1])["step"] >= step


def kill(work, when):
    process = CHILDREN.Process(target=work)
    process.start()
    try:
        while not when():
            assert process.is_alive(), "the run ended before it could be stopped"
            time.sleep(0.0005)
    finally:
        process.kill()
        process.join()


@pytest.mark.slow
@pytest.mark.parametrize("component", Registry().of_kind("learner"), ids=lambda c: c.name)
def test_a_killed_run_ends_like_an_unbroken_one(tmp_path, component):
    cls = component.load()
    toy, env = last_toy(cls)
    config = {
        "steps": 400,
        "copies": 2,
        "log_every": 10,
        "checkpoint_every": 0.03,
        "eval": {"every": 50, "episodes": 2},
        "env": env,
        "learner": {**getattr(cls, "check_settings", [{}])[-1], "name": component.name},
    }
    marl_core.run(config, env=toy, out=tmp_path / "whole", progress=False)

    folder = tmp_path / "broken"
    saving = folder / ".partial"
    start = partial(marl_core.run, config, env=toy, out=folder, progress=False)
    resume = partial(marl_core.resume, folder, components=[toy], progress=False)
    kill(start, lambda: logged_past(folder, 70) and saving.exists())
    kill(resume, lambda: logged_past(folder, 200))
    assert json.loads((folder / "run.json").read_text())["status"] == "running"
    resume()
    assert outcome(folder) == outcome(tmp_path / "whole")
