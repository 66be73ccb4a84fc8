from .config import QmixSettings, ValueSettings
from .network_inputs import features_of, state_of, state_size
from .networks import Mixer
from .qmix import Iql, Qmix, Vdn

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
