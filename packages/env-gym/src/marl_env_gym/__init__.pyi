from .as_gymnasium import AsGymnasium
from .as_pettingzoo import AsPettingZoo
from .env import GymEnv, GymSettings, PettingZooEnv

__all__ = ["AsGymnasium", "AsPettingZoo", "GymEnv", "GymSettings", "PettingZooEnv"]
