"""Stopping at the first NaN or infinity, and saying where it came from."""

import math
from collections.abc import Mapping

import numpy as np

from marl_core.contracts.errors import NonFiniteError
from marl_core.contracts.plain_data import Stats
from marl_core.contracts.records import Array, Observation, Step


def require_finite(origin: str, arrays: Mapping[str, Array | None]) -> None:
    for name, array in arrays.items():
        if array is not None and array.dtype.kind == "f" and not np.isfinite(array).all():
            index = np.argwhere(~np.isfinite(array))[0]
            value = array[tuple(index)]
            raise NonFiniteError(f"{_word(value)} in {name}{index.tolist()} from {origin}")


def require_finite_stats(origin: str, stats: Stats) -> None:
    for name, value in stats.items():
        if not math.isfinite(value):
            raise NonFiniteError(f"{_word(value)} in '{name}' from {origin}")


def require_finite_observation(origin: str, observation: Observation) -> None:
    arrays = {"observation": observation.features, "edge features": observation.edge_features}
    require_finite(origin, {**arrays, **observation.shared, **observation.images})


def require_finite_step(origin: str, step: Step) -> None:
    require_finite_observation(origin, step.observation)
    require_finite(origin, {"reward": step.reward, **step.signals})


def _word(value: float) -> str:
    return "NaN" if math.isnan(value) else "Infinity"
