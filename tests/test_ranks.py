"""One run on several processes, which meet on the loopback interface."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
import rank_gradients
from core_samples import outcome

import marl_core
from marl_core import UsageError
from marl_core.toolkit import Ranks

pytestmark = pytest.mark.slow
RUNS = {
    "ppo": "--env gym:CartPole-v1 --steps 6000 --set learner.rollout_steps=128 "
    "--set learner.recurrent=true",
    "mappo": "--env pettingzoo:mpe2.simple_tag_v4 --steps 2000 --set copies=4 "
    "--set learner.rollout_steps=64",
    "asmr": "--env afem --steps 300 --set copies=2 --set learner.rollout_steps=16 "
    "--set learner.batch_size=8",
    "pomo": "--env cvrp --steps 3000 --set env.customers=8 --set copies=8",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def start(*arguments):
    """Two ranks, with the variables that torchrun would give them."""
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "WORLD_SIZE": "2"}
    return [
        subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            env=os.environ | meeting | {"RANK": rank, "GLOO_SOCKET_IFNAME": "lo"},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in "01"
    ]


def finish(processes, status=0):
    said = [process.communicate(timeout=300)[1] for process in processes]
    assert [process.returncode for process in processes] == [status] * len(processes), said
    return said


def test_two_ranks_gradient_is_one_processes_on_the_joined_batch(tmp_path):
    finish(start(rank_gradients.__file__, tmp_path / "rank"))
    for learner in ("ppo", "mappo"):
        with ExitStack() as scope:
            expected = rank_gradients.gradient(learner, Ranks(), scope)
        first, second = (np.load(tmp_path / f"rank{rank}.npz")[learner] for rank in (0, 1))
        np.testing.assert_array_equal(first, second)
        assert np.abs(first - expected).max() <= 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("learner", "victim"),
    [
        ("ppo", 0),
        pytest.param("mappo", 1, marks=pytest.mark.exhaustive),
        pytest.param("asmr", 1, marks=pytest.mark.exhaustive),
        ("pomo", 1),
    ],
)
def test_killing_a_rank_and_resuming_is_exact(tmp_path, learner, victim):
    often = "--checkpoint-every 0 --set log_every=20 --set eval.episodes=2"
    run = "-m", "marl_core", "run", "--learner", learner, *f"{RUNS[learner]} {often}".split()
    finish(start(*run, "--out", tmp_path / "whole"))
    processes, summary = start(*run, "--out", tmp_path / "broken"), tmp_path / "broken" / "run.json"
    while not (summary.exists() and json.loads(summary.read_text())["learned"]):
        assert processes[0].poll() is None
        time.sleep(0.005)
    processes[victim].kill()
    processes.pop(victim).communicate()
    (said,) = finish(processes, 2)
    assert victim == 0 or "Another rank has stopped" in said
    with pytest.raises(UsageError, match="number of ranks is 2, not 1"):
        marl_core.resume(summary.parent)
    finish(start("-m", "marl_core", "resume", summary.parent))
    assert outcome(summary.parent) == outcome(tmp_path / "whole")


def test_torchrun_trains_one_run_and_prints_one_result(tmp_path):
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-port {free_port()}"
    command = (
        f"{torchrun} -m marl_core run --env gym:CartPole-v1 --learner ppo --steps 30000 --json"
    )
    done = subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["evaluation"]["return"] > 150
    assert len(list(tmp_path.glob("runs/*"))) == 1


def test_a_learner_of_one_process_is_refused_with_those_that_can(tmp_path):
    run = ["-m", "marl_core", "run", "--env", "gym:CartPole-v1", "--learner", "dqn", "--out"]
    assert "mappo, pomo, ppo" in finish(start(*run, tmp_path / "run"), 2)[0]
    assert not any(tmp_path.iterdir())
