"""Many instances, each with many rollouts, as one table."""

from itertools import groupby

import numpy as np

from marl_core import Array, Observation
from marl_env_cvrp.instances import Instance, Routes, unit_square
from marl_env_cvrp.moves import Problems, Tours, advance, legal_actions

POSITION, ROOM, LENGTH_LEFT, REPEAT = FEATURES = range(4)
X, Y, DEMAND, IS_DEPOT, IS_CUSTOMER, IS_REGRET = NODE_COLUMNS = range(6)
SHARED: dict[str, tuple[int | None, ...]] = {
    "nodes": (None, len(NODE_COLUMNS)),
    "service": (None,),
    "route_limit": (1,),
}


def horizon(customers: int, regret: bool) -> int:
    return max(3, 4 * customers - 3) if regret else 2 * customers + 1


class Construction:
    """A copy has `repeats` × `starts` rows. With fewer customers than starts, some are idle."""

    def __init__(
        self,
        copies: int,
        customers: int,
        starts: int,
        repeats: int,
        regret: bool,
        rescales: bool = True,
    ) -> None:
        """`customers` is the most that an instance will have."""
        self._starts, self._repeats, self._regret = min(starts, customers), repeats, regret
        self._rescales = rescales
        nodes, grid = customers + 1, (copies, self._starts * repeats)
        self.instances: dict[int, Instance] = {}
        self._problems = Problems(
            customers=np.zeros(copies, np.int64),
            capacity=np.ones(copies, np.int64),
            allowance=np.full(copies, np.inf),
            demands=np.zeros((copies, nodes), np.int64),
            service=np.zeros((copies, nodes)),
            distances=np.zeros((copies, nodes, nodes)),
        )
        self.tours = Tours(
            first=np.zeros(grid, np.int64),
            active=np.zeros(grid, bool),
            taken=np.zeros(grid, np.int64),
            at=np.zeros(grid, np.int64),
            load=np.zeros(grid, np.int64),
            used=np.zeros(grid),
            cost=np.zeros(grid),
            left=np.zeros(grid, np.int64),
            regrets=np.zeros(grid, np.int64),
            before=np.zeros((*grid, 3)),
            served=np.zeros((*grid, nodes), bool),
            actions=np.zeros((*grid, horizon(customers, regret)), np.int16),
        )
        self._copy = np.arange(copies).repeat(grid[1])
        self._repeat = np.arange(repeats).repeat(self._starts)
        self._shared = {
            name: np.zeros((copies, *(size or nodes + 1 for size in shape)), np.float32)
            for name, shape in SHARED.items()
        }

    def begin(self, instances: dict[int, Instance], seeds: dict[int, int]) -> None:
        """A seed picks the first customers, where there are too few starts for all."""
        self.instances |= instances
        self._shared = {name: array.copy() for name, array in self._shared.items()}
        for array in (*self.tours, *self._shared.values()):
            array[list(instances)] = 0
        for copy, instance in instances.items():
            self._load(copy, instance)
            count = instance.customers
            firsts: Array = np.arange(1, self._starts + 1)
            if count > self._starts:
                firsts = 1 + np.random.default_rng([seeds[copy], 1]).permutation(count)
            self.tours.first[copy] = np.tile(firsts[: self._starts], self._repeats)
            self.tours.active[copy] = self.tours.first[copy] <= count
            self.tours.left[copy] = count

    def _load(self, copy: int, instance: Instance) -> None:
        problems, size = self._problems, len(instance.demands)
        problems.customers[copy], problems.capacity[copy] = instance.customers, instance.capacity
        problems.allowance[copy] = instance.allowance
        problems.demands[copy, :size] = instance.demands
        problems.service[copy, :size] = instance.service
        problems.distances[copy, :size, :size] = instance.distances

        assert instance.coordinates is not None
        nodes = self._shared["nodes"][copy]
        nodes[:size, :DEMAND], extent = (
            unit_square(instance.coordinates) if self._rescales else (instance.coordinates, 1.0)
        )
        nodes[:size, DEMAND] = instance.demands / instance.capacity
        nodes[0, IS_DEPOT] = nodes[1:size, IS_CUSTOMER] = nodes[size, IS_REGRET] = 1
        if instance.route_limit < np.inf:
            self._shared["service"][copy, :size] = instance.service / extent
            self._shared["route_limit"][copy] = instance.route_limit / extent

    def advance(self, actions: Array) -> None:
        grid = actions.astype(np.int64, copy=False).reshape(self.tours.at.shape)
        advance(self._problems, self.tours, grid)

    def observe(self) -> Observation:
        problems, tours = self._problems, self.tours
        features = np.empty((*tours.at.shape, len(FEATURES)), np.float32)
        features[..., POSITION] = tours.at
        features[..., ROOM] = 1 - tours.load / problems.capacity[:, None]
        features[..., LENGTH_LEFT] = 1 - tours.used / problems.allowance[:, None]
        features[..., REPEAT] = self._repeat
        rows = len(self._copy)
        return Observation(
            features=features.reshape(rows, -1),
            copy=self._copy,
            active=tours.active.flatten(),
            running=np.asarray(tours.active.any(axis=1)),
            mask=legal_actions(problems, tours, self._regret).reshape(rows, -1),
            shared=self._shared,
        )

    def started(self) -> Array:
        """[copies, rollouts] bool: those that aren't idle."""
        return np.asarray(self.tours.first <= self._problems.customers[:, None])

    def best(self, copy: int) -> int:
        """The shortest of the rollouts that have served the most."""
        return int(
            np.lexsort((self.tours.cost[copy], self.tours.left[copy], ~self.started()[copy]))[0]
        )

    def replay(self, copy: int, row: int) -> tuple[Routes, list[tuple[int, int]]]:
        """A rollout's routes so far, and its erased moves as (from, to)."""
        actions = self.tours.actions[copy, row, : self.tours.taken[copy, row]]
        return replay(actions.tolist(), self.instances[copy].customers)


def replay(actions: list[int], customers: int) -> tuple[Routes, list[tuple[int, int]]]:
    stack: list[int] = []
    erased = []
    for action in actions:
        if action > customers:
            erased.append((stack[-2], stack.pop()))
        else:
            stack.append(action)
    return [list(route) for visits, route in groupby(stack, bool) if visits], erased
