from .config import MappoSettings, PpoSettings
from .networks import PpoModel
from .ppo import Mappo, Ppo

__all__ = ["Mappo", "MappoSettings", "Ppo", "PpoModel", "PpoSettings"]
