from .config import MappoSettings, PpoSettings
from .networks import PpoModel
from .ppo import Look, Mappo, Ppo

__all__ = ["Look", "Mappo", "MappoSettings", "Ppo", "PpoModel", "PpoSettings"]
