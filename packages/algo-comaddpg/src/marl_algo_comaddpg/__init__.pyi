from .config import DdpgSettings, DqnSettings
from .ddpg import CoMaddpg, Iddpg, Maddpg
from .dqn import Dqn

__all__ = ["CoMaddpg", "DdpgSettings", "Dqn", "DqnSettings", "Iddpg", "Maddpg"]
