"""Stable-Baselines3 or SBX, which share an interface. Prints the CPU seconds of the timed steps.

python sb3_or_sbx.py stable_baselines3|sbx sac|td3|dqn|ppo TASK UNTIMED_STEPS STEPS
"""

import importlib
import sys
import time
from typing import Any

import torch
from stable_baselines3.common.env_util import make_vec_env

_CONTROL = {"learning_starts": 1_000, "batch_size": 256, "policy_kwargs": {"net_arch": [256, 256]}}
SETTINGS: dict[str, dict[str, Any]] = {
    "sac": _CONTROL,
    "td3": _CONTROL,
    "dqn": {
        "learning_starts": 1_000,
        "batch_size": 32,
        "train_freq": 4,
        "policy_kwargs": {"net_arch": [64, 64]},
    },
    "ppo": {"n_steps": 256, "n_epochs": 10, "batch_size": 64},
}


def main() -> None:
    library, learner, task, untimed, steps = sys.argv[1:]
    torch.set_num_threads(1)
    env = make_vec_env(task, 8 if learner == "ppo" else 1, seed=0)
    algorithm = getattr(importlib.import_module(library), learner.upper())
    model = algorithm("MlpPolicy", env, seed=0, device="cpu", **SETTINGS[learner])
    model.learn(int(untimed))  # the warm-up, and enough updates to compile
    start = time.process_time()
    model.learn(int(steps), reset_num_timesteps=False)
    print(time.process_time() - start)


if __name__ == "__main__":
    main()
