from .as_gymnasium import AsGymnasium
from .as_pettingzoo import AsPettingZoo
from .config import GymSettings
from .env import GymEnv, PettingZooEnv

__all__ = ["AsGymnasium", "AsPettingZoo", "GymEnv", "GymSettings", "PettingZooEnv"]
