"""Each learner on its defaults. The same command again finishes what is missing.

python benchmarks/defaults_study.py runs/defaults [--workers 2] [--only LEARNER...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import marl_core

HELD_OUT_EPISODES = 100
_CONTROL = {"Pendulum-v1": 3, "InvertedDoublePendulum-v5": 1, "Reacher-v5": 1, "Hopper-v5": 1}
SEEDS = {  # by learner and task
    "dqn": dict.fromkeys(
        ("CartPole-v1", "Acrobot-v1", "LunarLander-v3", "MountainCar-v0", "Taxi-v4"), 3
    ),
    "ppo": dict.fromkeys(
        (
            "CartPole-v1",
            "Acrobot-v1",
            "Pendulum-v1",
            "LunarLander-v3",
            "InvertedDoublePendulum-v5",
            "Hopper-v5",
        ),
        3,
    ),
    "sac": _CONTROL,
    "td3": _CONTROL,
}


def score(out: Path, learner: str, task: str, seed: int) -> float:
    folder = out / f"{learner}-{task}-{seed}"
    if (folder / "checkpoint.safetensors").exists():
        marl_core.resume(folder, progress=False)
    else:
        marl_core.run(env=f"gym:{task}", learner=learner, seed=seed, out=folder, progress=False)
    return marl_core.evaluate(folder, episodes=HELD_OUT_EPISODES).metrics["return"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=list(SEEDS), default=list(SEEDS))
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:
        jobs = {
            (learner, task): [
                pool.submit(score, arguments.out, learner, task, seed) for seed in range(seeds)
            ]
            for learner in arguments.only
            for task, seeds in SEEDS[learner].items()
        }
        print("| Learner | Task | Return by seed |\n|---|---|---|")
        for (learner, task), futures in jobs.items():
            returns = ", ".join(f"{future.result():,.1f}" for future in futures)
            print(f"| `{learner}` | {task} | {returns} |", flush=True)
