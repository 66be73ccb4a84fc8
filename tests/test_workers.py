"""Copies that are stepped in other processes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import small_tasks
from core_samples import outcome
from learner_toys import train

import marl_core
from marl_core import UsageError


def learned(folder):
    """The policy's weights and every logged number but the time."""
    lines = marl_core.read_run(folder).metrics
    policy = marl_core.load_policy(folder).state()
    return [line | {"seconds": 0} for line in lines], {k: v.tobytes() for k, v in policy.items()}


@pytest.mark.parametrize(
    ("env", "learner", "steps"),
    [
        ("gym:CartPole-v1", "ppo", 300),
        ("gym:pixel_tasks:Mirrored-v0", "dqn", 100),
        ("pettingzoo:mpe2.simple_spread_v4", "mappo", 200),
        ("wireless", "maddpg", 200),
        pytest.param("battle", "qmix", 600, marks=pytest.mark.slow),
        pytest.param("afem", "asmr", 140, marks=pytest.mark.slow),
        pytest.param({"name": "cvrp", "customers": 8}, "pomo", 200, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_any_number_of_workers_gives_the_same_policy(tmp_path, env, learner, steps):
    for workers in (1, 3):
        result = train(
            tmp_path / str(workers), env, learner, steps, workers=workers, **{"eval.episodes": 3}
        )
        assert result.learned
    assert learned(tmp_path / "1") == learned(tmp_path / "3")


class Fragile(small_tasks.Shifted):
    """In a worker, it dies at its 100th step while the file $TROUBLE exists."""

    steps = 0

    def reward(self, action):
        self.steps += 1
        if self.steps == 100 and Path(os.environ["TROUBLE"]).exists():
            os.kill(os.getpid(), signal.SIGKILL if self.crashes else 0)
            raise OSError("the licence has run out")
        return super().reward(action)


@pytest.mark.parametrize(("crashes", "error"), [(True, UsageError), (False, OSError)])
def test_a_worker_that_fails_stops_the_run_which_resumes_exactly(
    tmp_path, monkeypatch, crashes, error
):
    monkeypatch.setenv("TROUBLE", str(trouble := tmp_path / "trouble"))
    monkeypatch.setattr(Fragile, "crashes", crashes, raising=False)
    more, before = (
        {"workers": 2, "checkpoint_every": 0.05, "eval.episodes": 2},
        psutil.Process().children(),
    )
    train(tmp_path / "whole", Fragile, "ppo", 440, **more)
    trouble.touch()
    with pytest.raises(error, match="ended with SIGKILL.*resume" if crashes else "licence"):
        train(tmp_path / "broken", Fragile, "ppo", 440, **more)
    assert psutil.Process().children() == before
    trouble.unlink()
    marl_core.resume(tmp_path / "broken", components=[Fragile], progress=False)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_no_worker_outlives_a_killed_run(tmp_path):
    command = [
        "run",
        "--env",
        "gym:CartPole-v1",
        "--learner",
        "ppo",
        "--workers",
        "2",
        "--out",
        "run",
    ]
    run = psutil.Popen(
        [sys.executable, "-m", "marl_core", *command], cwd=tmp_path, stderr=subprocess.DEVNULL
    )
    while not (tmp_path / "run" / "run.json").exists():
        assert run.poll() is None
        time.sleep(0.05)
    workers = run.children(recursive=True)
    run.kill()
    run.wait()
    _, alive = psutil.wait_procs(workers, timeout=30)
    assert len(workers) >= 2
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


def test_a_dead_worker_is_reported_even_if_a_library_has_reset_sigpipe():
    script = """
import ctypes, signal, psutil, marl_core
from marl_core.runtime.workers import WorkerEnv
env = WorkerEnv(lambda copies: marl_core.make_env("gym:CartPole-v1", copies), 2, 2, 1)
ctypes.CDLL(None).signal(signal.SIGPIPE, None)
for worker in psutil.Process().children():
    worker.kill()
    worker.wait()
env.reset({0: 0})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "UsageError: Worker 0 of the environment ended" in done.stderr
