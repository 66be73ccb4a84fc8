"""Random instances in the unit square."""

import math

import numpy as np
from attrs import evolve

from marl_core import Array
from marl_env_cvrp.instances import Instance

LARGEST_UNIFORM_DEMAND = 9
_USUAL_CAPACITY = {10: 20, 20: 30, 50: 40, 100: 50, 200: 70, 500: 100, 1000: 150}
_DEMAND_RANGES = ((1, 1), (1, 10), (5, 10), (1, 100), (50, 100))
_LIMITED_SHARE = 0.15


def uniform(rng: np.random.Generator, customers: int, capacity: int | None = None) -> Instance:
    """The POMO paper's instances. Between its sizes, the capacity is interpolated."""
    usual = np.interp(customers, list(_USUAL_CAPACITY), list(_USUAL_CAPACITY.values()))
    return Instance(
        coordinates=rng.random((customers + 1, 2)),
        demands=np.append(0, rng.integers(1, LARGEST_UNIFORM_DEMAND + 1, customers)),
        capacity=capacity or round(usual),
    )


def varied(rng: np.random.Generator, customers: int) -> Instance:
    """After the X set (Uchoa et al., 2017), with a route limit now and then."""
    depot = (np.full(2, 0.5), np.zeros(2), rng.random(2))[rng.integers(3)]
    clustered = (0, customers // 2, customers)[rng.integers(3)]
    points = np.concatenate([_clusters(rng, clustered), rng.random((customers - clustered, 2))])
    demands = _demands(rng, points)
    stops = math.exp(rng.uniform(math.log(2), math.log(np.clip(customers / 3, 2, 25))))
    instance = Instance(
        coordinates=np.vstack([depot, points]),
        demands=np.append(0, demands),
        capacity=max(math.ceil(stops * demands.mean()), int(demands.max())),
    )
    if rng.random() >= _LIMITED_SHARE:
        return instance
    # Roughly what a full route takes, so that limit and capacity both bind.
    service = rng.uniform(0, 0.2)
    instance = evolve(instance, service=np.append(0, np.full(customers, service)))
    work = stops * (service + 0.7 / math.sqrt(customers)) * rng.uniform(0.4, 1.0)
    return evolve(instance, route_limit=float(instance.round_trips().max() + work))


def _clusters(rng: np.random.Generator, count: int) -> Array:
    """[count, 2], with a density that falls off exponentially from a few centres."""
    centres = rng.random((rng.integers(3, 9), 2))
    radius = rng.gamma(2, rng.uniform(0.015, 0.06), count)
    angle = rng.uniform(0, 2 * np.pi, count)
    offsets = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    points = np.abs(centres[rng.integers(len(centres), size=count)] + offsets)
    return np.asarray(np.abs(1 - np.abs(1 - points)))  # reflected at the square's sides


def _demands(rng: np.random.Generator, points: Array) -> Array:
    count, kind = len(points), rng.integers(len(_DEMAND_RANGES) + 2)
    if kind < len(_DEMAND_RANGES):
        return rng.integers(*_DEMAND_RANGES[kind], size=count, endpoint=True)
    large = rng.integers(51, 101, count)
    if kind == len(_DEMAND_RANGES):  # large in two opposite quadrants
        is_large = (points[:, 0] < 0.5) == (points[:, 1] < 0.5)
        return np.where(is_large, large, rng.integers(1, 51, count))
    return np.where(rng.random(count) < rng.uniform(0.05, 0.3), large, rng.integers(1, 11, count))
