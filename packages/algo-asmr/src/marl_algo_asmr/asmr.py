"""ASMR++ (arXiv:2406.08440): PPO on a message-passing network."""

from typing import Any, ClassVar, cast

from attrs import evolve
from torch import Tensor, nn

from marl_algo_asmr.config import LOOP_DEFAULTS, AsmrSettings, graph_encoder
from marl_algo_asmr.value_transform import relative_advantage, squashed, unsquashed
from marl_algo_ppo import Ppo, PpoModel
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
    """ASMR++ with PPO: one message-passing policy that all of a mesh's elements share."""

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

    settings: AsmrSettings

    @classmethod
    def build_model(cls, settings: Any, spec: EnvSpec) -> PpoModel:
        own = evolve(settings, encoder=graph_encoder(settings))
        model = PpoModel(own, spec, head=settings.hidden, anonymous=True, value_gain=0.01)
        cast("nn.Linear", model.actor.head[-1]).bias.data[1:] = settings.action_bias
        return model

    def encoded(self, returns: Tensor) -> Tensor:
        resolution = self.settings.value_resolution
        return squashed(returns, resolution) if resolution else super().encoded(returns)

    def decoded(self, output: Tensor) -> Tensor:
        resolution = self.settings.value_resolution
        return unsquashed(output, resolution) if resolution else super().decoded(output)

    def scaled_advantage(self, advantage: Tensor, value: Tensor) -> Tensor:
        resolution = self.settings.value_resolution
        return relative_advantage(advantage, value, resolution) if resolution else advantage
