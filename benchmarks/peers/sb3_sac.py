"""Stable-Baselines3's SAC at our defaults. Prints its seconds for the steps after the warm-up.

python sb3_sac.py TASK WARMUP STEPS
"""

import sys
import time

import torch
from stable_baselines3 import SAC


def main() -> None:
    task, warmup, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    torch.set_num_threads(1)
    model = SAC(
        "MlpPolicy",
        task,
        learning_starts=warmup,
        batch_size=256,
        train_freq=1,
        gradient_steps=1,
        policy_kwargs={"net_arch": [256, 256]},
        seed=0,
        device="cpu",
    )
    model.learn(warmup)
    start = time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
