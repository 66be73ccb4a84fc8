from .ace import Ace
from .config import AceSettings, SacSettings
from .policy import SacPolicy
from .sac import Sac

__all__ = ["Ace", "AceSettings", "Sac", "SacPolicy", "SacSettings"]
