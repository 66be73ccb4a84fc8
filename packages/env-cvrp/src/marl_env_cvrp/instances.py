"""A routing problem. Node 0 is the depot, and nodes 1 to n are the customers."""

from functools import cached_property
from typing import Literal

import numpy as np
from attrs import Factory, field, frozen

from marl_core import Array

MAX_CUSTOMERS = 30_000
MAX_FOR_POLICIES = 5_000  # customers; the environment holds their distances as a matrix
MAX_CAPACITY = 10**12
_LARGEST_MATRIX = 1_200  # customers, beyond which computing a distance is as quick as fetching it
_NEIGHBOURS = 128

Rounding = Literal["nearest", "up", "none"]
Routes = list[list[int]]
"""Each route's customers, without the depot."""


@frozen(kw_only=True, eq=False, slots=False)
class Instance:
    """A routing problem: a depot, customers with demands, distances and limits."""

    name: str = ""
    demands: Array  # [nodes] int
    capacity: int
    coordinates: Array | None = None  # [nodes, 2]
    weights: Array | None = None  # [nodes, nodes], from and to; they outrank coordinates
    angles: Array | None = None  # [nodes, 2]: latitude and longitude in radians; so do these
    radius: float = 0.0  # of their globe
    rounding: Rounding = "none"
    vehicles: int | None = None  # None for as many as are needed
    stop_names: tuple[str, ...] | None = None  # [nodes]
    load_unit: float = 1.0  # what a demand of 1 stands for, in the user's units
    sheet_marks: tuple[str, str] = (",", ".")  # the separator and decimal mark of the user's sheet
    route_limit: float = np.inf  # on a route's length plus its service times
    service: Array = field(default=Factory(lambda self: np.zeros(len(self.demands)), True))

    @property
    def customers(self) -> int:
        return len(self.demands) - 1

    @property
    def unit(self) -> str | None:
        """The unit of its distances, which is known only on a globe."""
        return "km" if self.radius else None

    @property
    def allowance(self) -> float:
        """The route limit, with room for the rounding error of a sum of floats."""
        return self.route_limit * (1 + 1e-12)

    @property
    def is_limited(self) -> bool:
        return bool(self.route_limit < np.inf)

    @property
    def has_matrix(self) -> bool:
        """Whether `distances` is small, or is held anyway."""
        return self.weights is not None or self.customers <= _LARGEST_MATRIX

    @cached_property
    def points(self) -> Array:
        """[nodes, 3]: in the plane z = 0, or on the unit sphere."""
        if self.angles is not None:
            latitude, longitude = self.angles.T
            ring = np.cos(latitude)
            return np.column_stack(
                [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
            )
        points = np.zeros((len(self.demands), 3))
        points[:, :2] = 0 if self.coordinates is None else self.coordinates
        return points

    def legs(self, starts: Array, ends: Array) -> Array:
        """The distances between nodes, whose two arrays are broadcast together."""
        if self.weights is not None:
            lengths = self.weights[starts, ends]
        else:
            axes = self.points.T[: 2 if self.angles is None else 3]
            lengths = np.sqrt(sum((axis[starts] - axis[ends]) ** 2 for axis in axes))
        if self.angles is not None:
            lengths = 2 * self.radius * np.arcsin((lengths / 2).clip(max=1))
        if self.rounding == "up":  # TSPLIB's GEO adds one and cuts the decimals off
            return np.asarray(
                np.floor(lengths) + (starts != ends) if self.radius else np.ceil(lengths)
            )
        return np.asarray(np.floor(lengths + 0.5) if self.rounding == "nearest" else lengths)

    @cached_property
    def distances(self) -> Array:
        """[nodes, nodes] float64."""
        nodes = np.arange(len(self.demands))
        return self.legs(nodes[:, None], nodes)

    @cached_property
    def neighbours(self) -> Array:
        """[nodes, up to 128] int32: the nearest customers, nearest first."""
        count = min(_NEIGHBOURS, self.customers)
        if not self.has_matrix:
            from scipy.spatial import KDTree  # slow to import

            found = KDTree(self.points[1:]).query(self.points, count)[1]
            return np.asarray(1 + found.reshape(-1, count), np.int32)
        apart = (self.distances + self.distances.T)[:, 1:]
        np.fill_diagonal(apart[1:], -1)  # a customer comes before any other at the same place
        return np.asarray(1 + np.argsort(apart, kind="stable")[:, :count], np.int32, order="C")

    def has_all(self, routes: Routes) -> bool:
        """Whether each stop is one of the customers."""
        return all(0 < node <= self.customers for route in routes for node in route)

    def round_trips(self) -> Array:
        """[nodes]: how much of the limit each customer takes when served alone."""
        nodes = np.arange(len(self.demands))
        return np.asarray(self.legs(0 * nodes, nodes) + self.service + self.legs(nodes, 0 * nodes))


def local_map(angles: Array, radius: float) -> Array:
    """[nodes, 2]: east and north of the first, true to scale around it."""
    east = (angles[:, 1] - angles[0, 1] + np.pi) % (2 * np.pi) - np.pi
    north = angles[:, 0] - angles[0, 0]
    return np.asarray(radius * np.column_stack([east * np.cos(angles[0, 0]), north]))


def unit_square(points: Array) -> tuple[Array, float]:
    """The points centred in the unit square, and the one factor that both axes were divided by."""
    low, high = points.min(axis=0), points.max(axis=0)
    extent = float((high - low).max()) or 1.0
    return ((points - (low + high) / 2) / extent + 0.5).clip(0, 1), extent
