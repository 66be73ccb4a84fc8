"""ACE (Ji et al., ICML 2024, arXiv:2402.14528): SAC with causal weights and dormancy resets."""

from typing import Any, ClassVar

from marl_algo_ace.causal_weights import CausalWeights
from marl_algo_ace.config import AceSettings
from marl_algo_ace.dormancy_resets import DormancyResets
from marl_algo_sac import Sac
from marl_core import Buffer, Context

_OFTEN = {
    "causal_interval": 30,
    "causal_window": 40,
    "dormancy_interval": 7,
    "reset_warmup": 0,
    "reset_interval": 45,
    "keep_min": 0.9,
}


class Ace(Sac):
    """ACE (Ji et al., 2024): soft actor-critic with causal entropy weights and dormancy resets."""

    Settings: ClassVar[type] = AceSettings
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        Sac.check_settings[0] | _OFTEN,
        Sac.check_settings[0]
        | _OFTEN
        | {"reset_mode": "causal_dormant_reset", "actor_interval": 2},
    )

    def __init__(self, settings: AceSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        self.entropy = CausalWeights(settings, context)
        self.after_update = DormancyResets(settings, context)
