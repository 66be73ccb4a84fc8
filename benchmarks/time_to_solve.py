"""CPU seconds from the command to a solved task, with each library on its own defaults.

    python benchmarks/time_to_solve.py PEER_PYTHON

A task is solved at the first of the regular evaluations whose ten greedy episodes reach the goal.
"""

import resource
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from timing import apart, output_of

import marl_core

TASKS = [
    ("ppo", "CartPole-v1", 475, 2_048),
    ("sac", "Pendulum-v1", -200, 500),
]  # the last: steps between evaluations
SEEDS = range(5)


def solve(learner: str, task: str, goal: str, every: str, seed: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        result = marl_core.run(
            env=f"gym:{task}",
            learner=learner,
            seed=int(seed),
            settings={"eval.every": int(every), "eval.episodes": 10},
            callback=lambda line: line.get("eval/return", float("-inf")) < float(goal),
            out=out,
            progress=False,
        )
    assert result.evaluation["return"] >= float(goal)


def seconds(*command: object) -> float:
    output_of(*command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(python: str) -> None:
    peer = python, Path(__file__).with_name("peers") / "sb3_or_sbx_solving.py"
    commands = (sys.executable, __file__), (*peer, "sbx"), (*peer, "stable_baselines3")
    print("| | Ours | SBX | Stable-Baselines3 |\n|---|---|---|---|")
    for job in TASKS:
        rounds = [
            [apart(partial(seconds, *own, *job, seed))[0] for own in commands] for seed in SEEDS
        ]
        cells = (
            f"{median(x):.1f} ({min(x):.1f} to {max(x):.1f})" for x in zip(*rounds, strict=True)
        )
        print(f"| `{job[0]}` on {job[1]}, to {job[2]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    (main if len(sys.argv) == 2 else solve)(*sys.argv[1:])
