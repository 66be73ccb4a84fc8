"""PyVRP and HGS, to a budget of CPU time, on instances without a route limit or a fleet.

Install them with `pip install --group routing-peers`.
"""

import time

import hygese
import numpy as np
import pyvrp

from marl_env_cvrp import Instance
from marl_env_cvrp.instances import Routes

_LONGEST = 10_000  # PyVRP takes whole numbers, and its default penalties suit about this range


def by_pyvrp(instance: Instance, seconds: float, start: Routes | None = None) -> Routes | None:
    """None if it finds nothing feasible. Setting up is not counted."""
    distances = instance.distances
    distances = np.rint(distances * (_LONGEST / distances.max() if (distances % 1).any() else 1))
    data = pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0) for _ in instance.demands],
        clients=[pyvrp.Client(k, [int(d)]) for k, d in enumerate(instance.demands) if k],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType(instance.customers, [instance.capacity])],
        distance_matrices=[distances.astype(np.int64)],
        duration_matrices=[np.zeros(distances.shape, np.int64)],
    )
    initial = pyvrp.Solution(data, [[k - 1 for k in route] for route in start]) if start else None
    first: list[float] = []

    def is_over(_cost: float) -> bool:
        first.extend([] if first else [time.process_time()])
        return time.process_time() - first[0] >= seconds

    best = pyvrp.solve(data, is_over, collect_stats=False, initial_solution=initial).best
    if not best.is_feasible():
        return None
    return [[stop.idx + 1 for stop in route if stop.is_client()] for route in best.routes()]


def by_hgs(instance: Instance, seconds: float) -> Routes | None:
    assert instance.coordinates is not None
    data = {
        "x_coordinates": instance.coordinates[:, 0],
        "y_coordinates": instance.coordinates[:, 1],
        "distance_matrix": instance.distances,
        "demands": instance.demands,
        "vehicle_capacity": instance.capacity,
    }
    solver = hygese.Solver(hygese.AlgorithmParameters(timeLimit=seconds), verbose=False)
    return [list(map(int, route)) for route in solver.solve_cvrp(data).routes] or None
