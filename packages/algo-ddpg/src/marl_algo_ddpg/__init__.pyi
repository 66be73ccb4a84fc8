from .config import DdpgSettings, MaddpgSettings, Td3Settings
from .ddpg import Ddpg, Td3
from .maddpg import Iddpg, Maddpg, TeamBatch

__all__ = [
    "Ddpg",
    "DdpgSettings",
    "Iddpg",
    "Maddpg",
    "MaddpgSettings",
    "Td3",
    "Td3Settings",
    "TeamBatch",
]
