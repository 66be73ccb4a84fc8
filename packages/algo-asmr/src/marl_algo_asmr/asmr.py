"""ASMR++ (arXiv:2406.08440): PPO on a message-passing network."""

from typing import Any, ClassVar

import torch

from marl_algo_asmr.config import LOOP_DEFAULTS, AsmrSettings
from marl_algo_asmr.networks import GraphModel
from marl_algo_ppo import Model, Ppo
from marl_core import EnvSpec, Needs

_QUICK = {
    "width": 16,
    "hidden": [16],
    "rounds": 1,
    "rollout_steps": 32,
    "batch_size": 16,
    "learning_rate": 0.01,
    "action_bias": 0,
}


class Asmr(Ppo):
    Settings: ClassVar[type] = AsmrSettings
    needs = Needs(actions="discrete", edges=True, batches="rollouts")
    defaults: ClassVar[dict[str, Any]] = LOOP_DEFAULTS | {
        "buffer": {"name": "rollout", "discount": 1.0, "global_weight": 0.5},
    }
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        _QUICK | {"edge_dropout": 0.1, "shared": False},
        _QUICK | {"value_resolution": 0.3},
    )
    check_steps = 500

    @staticmethod
    def make_model(settings: AsmrSettings, spec: EnvSpec, generator: torch.Generator) -> Model:
        return GraphModel(settings, spec, generator)
