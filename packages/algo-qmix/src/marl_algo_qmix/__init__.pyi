from .config import QmixSettings, ValueSettings
from .networks import Mixer
from .qmix import Iql, Qmix, Vdn
from .tables import features_of, state_of, state_size

__all__ = [
    "Iql",
    "Mixer",
    "Qmix",
    "QmixSettings",
    "ValueSettings",
    "Vdn",
    "features_of",
    "state_of",
    "state_size",
]
