"""Pixels, memory and rival teams, on tasks of other libraries.

python benchmarks/own_tasks_study.py runs/own STUDY [--peer-python PYTHON] [--seeds 0 1 2]
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from timing import output_of

import marl_core

EPISODES = 100
TAG = "pettingzoo:mpe2.simple_tag_v4"
BREAKOUT = {
    "env": {"name": "gym:MinAtar/Breakout-v1", "max_episode_steps": 1_000},
    "learner": {"encoder": {"channels": [16]}, "final_rate_share": 0.1},
}
ON_BREAKOUT: dict[str, dict[str, Any]] = {
    "ppo": {
        "steps": 300_000,
        "learner.epochs": 4,
        "learner.batch_size": 256,
        "buffer.discount": 0.99,
    },
    "dqn": {  # Stable-Baselines3's has neither of the two extensions
        "steps": 100_000,
        "learner.batch_size": 64,
        "learner.dueling": False,
        "learner.double_q": False,
    },
}


def trained(folder: Path, config: dict[str, Any], settings: dict[str, Any]) -> float:
    """The CPU seconds that it took. Evaluation is left to the end."""
    start, rarely = time.process_time(), {"eval.every": 10**9, "eval.episodes": 1}
    marl_core.run(config, settings=rarely | settings, out=folder, progress=False)
    return time.process_time() - start


def score(
    policy: Path | str, metric: str = "return", episodes: int = EPISODES, **options: Any
) -> str:
    result = marl_core.evaluate(policy, episodes=episodes, **options)
    return f"{result.metrics[metric]:.4g} ± {result.standard_errors[metric]:.2g}"


def door_key(folder: Path, seed: int, _peer: str) -> Iterator[str]:
    seconds = trained(
        folder,
        {"env": "gym:MiniGrid-DoorKey-5x5-v0", "learner": "ppo", "steps": 200_000},
        {"seed": seed},
    )
    yield f"{score(folder)} in {seconds:.0f} s"


def breakout(folder: Path, seed: int, peer: str) -> Iterator[str]:
    for learner, settings in ON_BREAKOUT.items():
        ours = trained(
            folder / learner, BREAKOUT, {"learner.name": learner, "seed": seed, **settings}
        )
        script = Path(__file__).with_name("peers") / "sb3_breakout.py"
        theirs = output_of(peer, script, learner, settings["steps"], seed, EPISODES).split()[-2:]
        yield f"{learner}: {score(folder / learner)} in {ours:.0f} s"
        yield "Stable-Baselines3: {:.4g} in {:.0f} s".format(*map(float, theirs))


def cartpole_without_velocities() -> gymnasium.Env:
    task = gymnasium.make("CartPole-v1")
    space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    return gymnasium.wrappers.TransformObservation(task, lambda seen: seen[::2], space)


def memory(folder: Path, seed: int, _peer: str) -> Iterator[str]:
    for recurrent in (True, False):
        own, config = (
            folder / str(recurrent),
            {"env": cartpole_without_velocities, "learner": "ppo"},
        )
        seconds = trained(own, config, {"seed": seed, "learner.recurrent": recurrent})
        result = score(own, components=[cartpole_without_velocities])
        yield f"recurrent={recurrent}: {result} in {seconds:.0f} s"


def tag(folder: Path, seed: int, _peer: str) -> Iterator[str]:
    trained(
        folder,
        {"env": TAG, "learner": "mappo"},
        {"seed": seed, "steps": 800_000, "learner.entropy_weight": 0.01},
    )
    for group in ("adversary", "agent"):
        metric = f"return/{group}"
        at_random = score(folder, metric, 300, play={group: "random"})
        yield f"{group}, trained: {score(folder, metric, 300)}; at random: {at_random}"


def atari(folder: Path, seed: int, _peer: str) -> Iterator[str]:
    """Updates are few, since the point is the memory of a full buffer."""
    wrappers = ["AtariPreprocessing", {"name": "FrameStackObservation", "stack_size": 4}]
    env = {"name": "gym:ALE/Pong-v5", "kwargs": {"frameskip": 1}, "wrappers": wrappers}
    few = {"warmup_steps": 99_000, "batch_size": 32, "standardise": False}
    seconds = trained(folder, {"env": env, "learner": {"name": "dqn", **few}}, {"seed": seed})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    saved = (folder / "checkpoint.safetensors").stat().st_size / 1e9
    yield f"{seconds:.0f} s, at most {peak:.2f} GB of memory, and a checkpoint of {saved:.2f} GB"


if __name__ == "__main__":
    studies = {study.__name__: study for study in (door_key, breakout, memory, tag, atari)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("study", choices=list(studies))
    parser.add_argument("--peer-python", default="", help="one with Stable-Baselines3 and MinAtar")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    given = parser.parse_args()
    for seed in given.seeds:
        for line in studies[given.study](
            given.out / f"{given.study}-{seed}", seed, given.peer_python
        ):
            print(f"{given.study}, seed {seed}: {line}", flush=True)
