"""Stable-Baselines3 on MinAtar's Breakout. Prints its mean return, and its CPU seconds of training.

python sb3_breakout.py ppo|dqn STEPS SEED EPISODES
"""

import sys
import time

import gymnasium
import minatar.gym
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class MinAtarNetwork(BaseFeaturesExtractor):  # type: ignore[misc]
    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, 128)
        self.layers = nn.Sequential(
            nn.Conv2d(4, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(1024, 128), nn.ReLU()
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.layers(images.permute(0, 3, 1, 2))
        return features


def main() -> None:
    learner, (steps, seed, episodes) = sys.argv[1], map(int, sys.argv[2:])
    torch.set_num_threads(1)
    minatar.gym.register_envs()
    task, limit = "MinAtar/Breakout-v1", {"env_kwargs": {"max_episode_steps": 1_000}}
    shared = {
        "policy": "MlpPolicy",
        "policy_kwargs": {"features_extractor_class": MinAtarNetwork, "net_arch": []},
        "learning_rate": lambda left: 1e-3 * (0.1 + 0.9 * left),
        "seed": seed,
        "device": "cpu",
    }
    if learner == "ppo":
        env = make_vec_env(task, 8, seed, **limit)
        model = PPO(env=env, n_steps=128, n_epochs=4, batch_size=256, ent_coef=0.01, **shared)
    else:
        model = DQN(
            env=make_vec_env(task, 4, seed, **limit),
            buffer_size=100_000,
            learning_starts=2_000,
            batch_size=64,
            train_freq=1,
            tau=0.02,
            target_update_interval=4,
            exploration_fraction=0.2,
            **shared,
        )
    start = time.process_time()
    model.learn(steps)
    seconds = time.process_time() - start
    print(evaluate_policy(model, make_vec_env(task, 10, 10**6, **limit), episodes)[0], seconds)


if __name__ == "__main__":
    main()
