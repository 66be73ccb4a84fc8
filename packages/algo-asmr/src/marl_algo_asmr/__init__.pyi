from .asmr import Asmr
from .config import AsmrSettings, DqnSettings
from .dqn import AsmrDqn
from .prioritised import PrioritisedReplay

__all__ = ["Asmr", "AsmrDqn", "AsmrSettings", "DqnSettings", "PrioritisedReplay"]
