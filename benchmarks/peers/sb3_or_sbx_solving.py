"""Stable-Baselines3 or SBX on its defaults, until it reaches a return.

python sb3_or_sbx_solving.py stable_baselines3|sbx ppo|sac TASK GOAL STEPS_BETWEEN_EVALUATIONS SEED
"""

import importlib
import sys

import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

library, learner, task, goal, every, seed = sys.argv[1:]
torch.set_num_threads(1)
algorithm = getattr(importlib.import_module(library), learner.upper())
model = algorithm("MlpPolicy", task, seed=int(seed), device="cpu")
held_out = make_vec_env(task, 10, seed=1_000)
model.learn(int(every))
while evaluate_policy(model, held_out, 10)[0] < float(goal):
    model.learn(int(every), reset_num_timesteps=False)
