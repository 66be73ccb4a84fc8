from .candidates import Candidates, Similarity
from .config import (
    HierarchicalSettings,
    NeighbourhoodSettings,
    QsimMappoSettings,
    QsimSettings,
    SampledSettings,
    UncertainSettings,
)
from .grouped import Decentralised, Hierarchical
from .mappo import QsimMappo
from .neighbourhood import Neighbourhood
from .qsim import Qsim
from .sampled import Sampled
from .uncertain import Uncertain

__all__ = [
    "Candidates",
    "Decentralised",
    "Hierarchical",
    "HierarchicalSettings",
    "Neighbourhood",
    "NeighbourhoodSettings",
    "Qsim",
    "QsimMappo",
    "QsimMappoSettings",
    "QsimSettings",
    "Sampled",
    "SampledSettings",
    "Similarity",
    "Uncertain",
    "UncertainSettings",
]
