from .config import DdpgSettings, MaddpgSettings, Td3Settings
from .ddpg import Ddpg
from .maddpg import Iddpg, Maddpg, TeamBatch
from .td3 import Td3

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
