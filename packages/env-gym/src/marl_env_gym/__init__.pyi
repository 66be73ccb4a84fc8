from .env import GymEnv, GymSettings

__all__ = ["GymEnv", "GymSettings"]
