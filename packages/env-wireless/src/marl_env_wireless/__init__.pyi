from .config import WirelessSettings
from .env import WirelessEnv
from .study import run_study

__all__ = ["WirelessEnv", "WirelessSettings", "run_study"]
