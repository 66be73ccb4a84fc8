"""One search, from its first routes to its best."""

import numpy as np

from marl_core import Array
from marl_env_cvrp.instances import Instance, Routes
from marl_env_cvrp.searching import iterations, plans
from marl_env_cvrp.searching.controls import controls_of


class Annealing:
    """If the start has more routes than there are vehicles, the lightest are given up."""

    def __init__(self, instance: Instance, start: Routes, seed: np.random.SeedSequence) -> None:
        stops = np.array([node for route in start for node in (0, *route)] + [0])
        legs = instance.legs(stops[:-1], stops[1:])
        inner = legs[(stops[:-1] > 0) & (stops[1:] > 0)]
        self.mean_leg = float(inner.mean() if inner.any() else legs.mean() / 10)
        self.route_size = instance.customers / len(start)
        # Where the start is feasible, no better plan has a leg that is longer than all of it.
        fits = len(start) <= (instance.vehicles or len(start))
        longest = 2 * max(legs.sum(), instance.route_limit if instance.is_limited else 0)
        self._problem = problem = plans.problem_of(
            instance, longest if fits and longest else np.inf
        )
        heaviest = sorted(start, key=lambda route: -instance.demands[route].sum())
        self.plan = plans.plan_of(problem, heaviest[: problem.vehicles], seed)
        self._notes = iterations.scratch_for(problem)
        absent = [customer for route in heaviest[problem.vehicles :] for customer in route]
        self._notes.removed[: len(absent)], self.plan.counts[plans.ABSENT] = absent, len(absent)

    @property
    def is_feasible(self) -> bool:
        return not self.plan.counts[plans.ABSENT]

    @property
    def cost(self) -> float:
        return float(self.plan.costs[plans.COST])

    @property
    def best_cost(self) -> float:
        return float(self.plan.costs[plans.BEST_COST]) if self.is_feasible else np.inf

    def best_routes(self) -> Routes | None:
        return plans.routes_of(self.plan.best) if self.is_feasible else None

    def advance(self, count: int, settings: Array, progress: float) -> int:
        """So many iterations. It gives how many of them changed the cost."""
        task = self._problem, self.plan, self._notes, controls_of(settings, progress, self.mean_leg)
        if self.is_feasible:
            return iterations.improve(*task, count)
        iterations.place_absent(*task, count)
        return 0

    def arrays(self) -> list[Array]:
        """All that changes as it runs."""
        return [*self.plan, *self._notes]

    def take_over(self, other: "Annealing") -> None:
        """Go on from another's plan, with one's own random numbers."""
        for own, theirs in zip(self.arrays(), other.arrays(), strict=True):
            if own is not self.plan.random:
                own[...] = theirs
