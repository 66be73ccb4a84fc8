"""PPO on `cvrp-search`, beside SISR's published and tuned constants, on the same instances.

python benchmarks/cvrp_search_study.py runs/cvrp-search
"""

import sys
from pathlib import Path

import numpy as np

import marl_core
from marl_core import Array

EPISODES = 600
TRAINING = {
    "steps": 12_000,
    "copies": 16,
    "learner": {"hidden": [32], "rollout_steps": 400, "batch_size": 100, "initial_std": 0.3},
    "buffer": {"discount": 1.0},
    "eval": {"episodes": 4, "every": 12_000},
}


def gaps(policy: str | Path) -> Array:
    """[episodes]: to the published constants, in per cent."""
    result = marl_core.evaluate(policy, env="cvrp-search", episodes=EPISODES)
    return np.array([episode["gap"] for episode in result.per_episode])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if folder.exists():
        marl_core.resume(folder, progress=False)
    else:
        marl_core.run(TRAINING, env="cvrp-search", learner="ppo", out=folder, progress=False)
    tuned, learned = gaps("sisr-tuned"), gaps(folder)
    rows = {"tuned − published": tuned, "PPO − published": learned, "PPO − tuned": learned - tuned}
    for name, values in rows.items():
        print(f"{name}: {values.mean():+.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}")
