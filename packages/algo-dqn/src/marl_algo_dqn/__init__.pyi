from .config import DqnSettings
from .dqn import Dqn
from .networks import QModel

__all__ = ["Dqn", "DqnSettings", "QModel"]
