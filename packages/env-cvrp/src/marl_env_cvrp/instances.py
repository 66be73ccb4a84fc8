"""A routing problem. Node 0 is the depot, and nodes 1 to n are the customers."""

from functools import cached_property
from typing import Literal

import numpy as np
from attrs import Factory, field, frozen

from marl_core import Array

MAX_CUSTOMERS = 5_000
MAX_CAPACITY = 10**12

Rounding = Literal["nearest", "none"]
Routes = list[list[int]]
"""Each route's customers, without the depot."""


@frozen(kw_only=True, eq=False, slots=False)
class Instance:
    name: str = ""
    demands: Array  # [nodes] int
    capacity: int
    coordinates: Array | None = None  # [nodes, 2]
    weights: Array | None = None  # [nodes, nodes], from and to; they outrank coordinates
    rounding: Rounding = "none"
    route_limit: float = np.inf  # on a route's length plus its service times
    service: Array = field(default=Factory(lambda self: np.zeros(len(self.demands)), True))

    @property
    def customers(self) -> int:
        return len(self.demands) - 1

    @property
    def allowance(self) -> float:
        """The route limit, with room for the rounding error of a sum of floats."""
        return self.route_limit * (1 + 1e-12)

    @cached_property
    def distances(self) -> Array:
        """[nodes, nodes] float64."""
        distances = self.weights
        if distances is None:
            assert self.coordinates is not None
            distances = euclidean(self.coordinates)
        return np.floor(distances + 0.5) if self.rounding == "nearest" else distances

    def has_all(self, routes: Routes) -> bool:
        """Whether each stop is one of the customers."""
        return all(0 < node <= self.customers for route in routes for node in route)

    def round_trips(self) -> Array:
        """[nodes]: how much of the limit each customer takes when served alone."""
        return np.asarray(self.distances[0] + self.service + self.distances[:, 0])


def euclidean(points: Array) -> Array:
    """[points, points], from [points, 2]."""
    x, y = points.T
    return np.asarray(np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2))


def unit_square(points: Array) -> tuple[Array, float]:
    """The points centred in the unit square, and the one factor that both axes were divided by."""
    low, high = points.min(axis=0), points.max(axis=0)
    extent = float((high - low).max()) or 1.0
    return ((points - (low + high) / 2) / extent + 0.5).clip(0, 1), extent
