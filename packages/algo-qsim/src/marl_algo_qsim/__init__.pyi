from .config import NeighbourhoodSettings, QsimSettings, SampledSettings
from .neighbourhood import Neighbourhood
from .qsim import Qsim
from .sampled import Sampled

__all__ = [
    "Neighbourhood",
    "NeighbourhoodSettings",
    "Qsim",
    "QsimSettings",
    "Sampled",
    "SampledSettings",
]
