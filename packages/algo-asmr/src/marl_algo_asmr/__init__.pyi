from .asmr import Asmr
from .asmr_dqn import AsmrDqn
from .config import AsmrDqnSettings, AsmrSettings

__all__ = ["Asmr", "AsmrDqn", "AsmrDqnSettings", "AsmrSettings"]
