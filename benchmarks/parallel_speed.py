"""What `workers` and torchrun gain. It needs two idle cores.

python benchmarks/parallel_speed.py
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import gymnasium
import numpy as np
from timing import output_of

import marl_core
from marl_core.runtime.workers import WorkerEnv

ROUNDS = 3


def sleepy() -> gymnasium.Env:
    def slowly(reward: Any) -> Any:
        time.sleep(0.01)
        return reward

    return gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), slowly)


def step_rate(name: Any, rounds: int, workers: int) -> float:
    """Of eight copies under random play, once the same episodes have filled any cache."""
    make = partial(marl_core.make_env, name)
    env = make(8) if workers == 1 else WorkerEnv(make, 8, workers, threads=1)
    for _ in range(2):
        rng, steps, start = np.random.default_rng(0), 0, time.perf_counter()
        table = env.reset({copy: copy for copy in range(8)})
        for _ in range(rounds):
            steps += table.running.sum()
            table = env.step(marl_core.random_actions(env.spec, table, rng)).observation
            if not table.running.any():
                table = env.reset({copy: copy for copy in range(8)})
    return steps / (time.perf_counter() - start)


def instance_rate(ranks: int) -> float:
    launcher = f"-m torch.distributed.run --nproc-per-node {ranks} --master-addr 127.0.0.1"
    options = f"--env cvrp --learner pomo --set env.customers=50 --steps {60_000 * ranks}"
    rarely = "--set eval.every=1000000000 --set eval.episodes=1 --set log_every=1"
    with tempfile.TemporaryDirectory() as out:
        command = f"{launcher} -m marl_core run {options} {rarely} --out {out}"
        output_of(sys.executable, *command.split())
        first, *_, last = marl_core.read_run(out).metrics[3:-1]
    return (last["episodes"] - first["episodes"]) / (last["seconds"] - first["seconds"])


def show(job: str, rate: Callable[[int], float], count: int) -> None:
    ratios = [rate(count) / rate(1) for _ in range(ROUNDS)]
    print(f"| {job} | {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) |", flush=True)


if __name__ == "__main__":
    print("| | Times as fast as one (range) |\n|---|---|")
    show("eight workers, on a task that sleeps 10 ms a step", partial(step_rate, sleepy, 30), 8)
    show("two workers, on `afem`", partial(step_rate, "afem", 24), 2)
    show("two ranks, on `pomo` at 50 customers", instance_rate, 2)
