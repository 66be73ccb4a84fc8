from .config import PomoSettings
from .policy import PomoPolicy
from .pomo import Pomo

__all__ = ["Pomo", "PomoPolicy", "PomoSettings"]
