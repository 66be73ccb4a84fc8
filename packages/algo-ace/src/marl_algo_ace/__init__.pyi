from .ace import Ace
from .causal_weights import CausalWeights
from .config import AceSettings, CausalSettings, ResetSettings
from .dormancy_resets import DormancyResets

__all__ = [
    "Ace",
    "AceSettings",
    "CausalSettings",
    "CausalWeights",
    "DormancyResets",
    "ResetSettings",
]
