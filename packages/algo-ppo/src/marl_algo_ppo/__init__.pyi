from .config import PpoSettings, RolloutSettings
from .networks import Inputs, Model
from .policy import PpoPolicy
from .ppo import Mappo, Ppo
from .rollout import RolloutBuffer

__all__ = [
    "Inputs",
    "Mappo",
    "Model",
    "Ppo",
    "PpoPolicy",
    "PpoSettings",
    "RolloutBuffer",
    "RolloutSettings",
]
