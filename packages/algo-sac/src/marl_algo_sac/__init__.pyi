from .config import SacSettings
from .networks import SacModel
from .sac import Sac

__all__ = ["Sac", "SacModel", "SacSettings"]
