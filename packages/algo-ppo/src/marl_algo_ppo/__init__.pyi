from .actor import Actor, Inputs
from .config import PpoSettings, RolloutSettings
from .networks import Model
from .policy import PpoPolicy
from .ppo import Mappo, Ppo
from .rollout import RolloutBuffer

__all__ = [
    "Actor",
    "Inputs",
    "Mappo",
    "Model",
    "Ppo",
    "PpoPolicy",
    "PpoSettings",
    "RolloutBuffer",
    "RolloutSettings",
]
