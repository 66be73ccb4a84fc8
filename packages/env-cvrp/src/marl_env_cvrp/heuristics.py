"""Classical policies. They see what a learner sees, and never regret."""

import numpy as np

from marl_core import Array, Context, Needs, NoSettings, Observation, State
from marl_env_cvrp.construction import DEMAND, IS_CUSTOMER, POSITION, SHARED
from marl_env_cvrp.instances import Instance
from marl_env_cvrp.savings import savings_routes

_LOAD_UNITS = 2**30
_LOAD_SLACK = 2**8  # float32 shares of a full load may add up to a little over one


class NearestNeighbour:
    """Goes to the nearest customer that fits, and home when none does."""

    needs = Needs(actions="discrete", shared=tuple(SHARED))
    check_envs = ({"name": "cvrp", "generator": "varied", "customers": 9, "min_customers": 1},)
    memory_size = 0

    def __init__(self, settings: NoSettings, context: Context) -> None:
        pass

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        nodes, copy = observation.shared["nodes"], observation.copy
        points = nodes[..., 0] + 1j * nodes[..., 1]  # [copies, actions]
        here = points[copy, observation.features[:, POSITION].astype(int)]
        assert observation.mask is not None
        legal = observation.mask & (nodes[..., IS_CUSTOMER] > 0)[copy]
        # Where no customer is legal, the first of the infinities is the depot's.
        return np.where(legal, np.abs(points[copy] - here[:, None]), np.inf).argmin(axis=1), memory

    def state(self) -> State:
        return {}


class Savings(NearestNeighbour):
    """Follows the savings algorithm's routes.

    A rollout that must start inside a route drives that route's rest, and later its beginning.
    So only those that start at a route's beginning show the algorithm's own cost.
    """

    def __init__(self, settings: NoSettings, context: Context) -> None:
        self._planned_for: Array | None = None
        self._following: Array = np.zeros((0, 0), int)  # [copies, actions]; 0 ends a route
        self._rank: Array = np.zeros((0, 0), int)  # [copies, actions]: place in the whole plan

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        if observation.shared["nodes"] is not self._planned_for:
            self._plan(observation)
        copy, mask = observation.copy, observation.mask
        assert mask is not None
        here = observation.features[:, POSITION].astype(int)
        following = self._following[copy, here]
        onward = np.where(mask[np.arange(len(copy)), following], following, 0)
        opening = np.where(mask, self._rank[copy], np.inf).argmin(axis=1)
        return np.where(here == 0, opening, onward), memory

    def _plan(self, observation: Observation) -> None:
        self._planned_for = nodes = observation.shared["nodes"]
        self._following, self._rank = np.zeros((2, *nodes.shape[:2]), int)
        for copy in range(len(nodes)):
            routes = savings_routes(_as_seen(observation, copy))
            order = np.concatenate(routes)
            self._rank[copy, order] = np.arange(len(order))
            self._following[copy, order] = [node for route in routes for node in (*route[1:], 0)]


def _as_seen(observation: Observation, copy: int) -> Instance:
    nodes = observation.shared["nodes"][copy].astype(float)
    size = 1 + int(nodes[:, IS_CUSTOMER].sum())
    return Instance(
        coordinates=nodes[:size, :DEMAND],
        demands=(nodes[:size, DEMAND] * _LOAD_UNITS).astype(np.int64),
        capacity=_LOAD_UNITS + _LOAD_SLACK,
        route_limit=float(observation.shared["route_limit"][copy, 0]) or np.inf,
        service=observation.shared["service"][copy, :size],
    )
