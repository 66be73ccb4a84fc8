from .env import SmaxEnv, SmaxSettings

__all__ = ["SmaxEnv", "SmaxSettings"]
