"""Running searches to a budget of time or of iterations, on one core or several."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from attrs import frozen

from marl_env_cvrp.instances import Instance, Routes
from marl_env_cvrp.savings import savings_routes
from marl_env_cvrp.searching.annealing import Annealing
from marl_env_cvrp.searching.controls import tuned_settings

_BATCH = 1_000  # iterations between looks at the clock
_ROUND = 20  # batches between the meetings of several workers
_LEAST_FOR_FLEET = 200_000  # iterations, whatever the budget
_MERGES = (0.6, 0.7, 0.8, 0.9)  # shares of the budget at which all workers go on from the best

Watcher = Callable[[float, float], None]
"""Is told the share of the budget that is spent, and the best cost so far."""


@frozen(kw_only=True)
class Budget:
    seconds: float = 0.0
    iterations: int | None = None  # of each worker. If given, the clock is never read
    seed: int = 0
    workers: int = 1
    clock: Callable[[], float] = time.monotonic

    @property
    def searches(self) -> bool:
        return bool(self.iterations or self.seconds)


class Outcome(NamedTuple):
    routes: Routes | None  # None if none were found within the fleet
    iterations: int
    interrupted: bool


def search(instance: Instance, seconds: float, start: Routes | None = None) -> Routes | None:
    """The best routes that so many seconds find, from `start` or from savings.

    It gives None if it finds none within the instance's fleet.
    """
    outcome = run_search(instance, start or savings_routes(instance), Budget(seconds=seconds))
    if outcome.interrupted:
        raise KeyboardInterrupt
    return outcome.routes


def run_search(
    instance: Instance, start: Routes, budget: Budget, watch: Watcher = lambda share, cost: None
) -> Outcome:
    """Ctrl-C ends it early, with the best so far."""
    seeds = np.random.SeedSequence(budget.seed).spawn(budget.workers)
    drive = _Drive([Annealing(instance, start, seed) for seed in seeds], budget)
    interrupted = True
    with suppress(KeyboardInterrupt), ThreadPoolExecutor(budget.workers) as pool:
        drive.run(pool, watch)
        interrupted = False
    return Outcome(drive.leader().best_routes(), drive.done, interrupted)


class _Drive:
    def __init__(self, searches: list[Annealing], budget: Budget) -> None:
        self._searches, self._budget = searches, budget
        self.done = 0

    def leader(self) -> Annealing:
        return min(self._searches, key=lambda one: one.best_cost)

    def run(self, pool: ThreadPoolExecutor, watch: Watcher) -> None:
        budget, merges = self._budget, list(_MERGES)
        _advance(self._searches[0], 0, 0.0)  # loading the compiled code takes no budget
        started, share = budget.clock(), 0.0 if budget.searches else 1.0
        while share < 1 or (self.done < _LEAST_FOR_FLEET and not self.leader().is_feasible):
            count = _BATCH * (1 if len(self._searches) == 1 else _ROUND)
            if budget.iterations and share < 1:
                count = min(count, budget.iterations - self.done)
            task = count, min(share, 1.0)
            first, *others = self._searches
            jobs = [pool.submit(_advance, other, *task) for other in others]
            _advance(first, *task)
            for job in jobs:
                job.result()
            self.done += count
            if budget.iterations:
                share = self.done / budget.iterations
            elif budget.seconds:
                share = (budget.clock() - started) / budget.seconds
            if merges and share >= merges[0]:
                merges.pop(0)
                self._merge()
            watch(min(share, 1.0), self.leader().best_cost)

    def _merge(self) -> None:
        leader = self.leader()
        for other in self._searches:
            if other is not leader and leader.is_feasible:
                other.take_over(leader)


def _advance(one: Annealing, count: int, progress: float) -> None:
    one.advance(count, tuned_settings(progress, one.route_size), progress)
