"""Local search by PyVRP, which takes only whole numbers."""

import time
import warnings

import numpy as np
import pyvrp
from pyvrp.exceptions import PenaltyBoundWarning

from marl_env_cvrp.checking import tour_cost
from marl_env_cvrp.instances import Instance, Routes

_RESOLUTION = 1_000_000  # units in the longest distance, where they aren't whole already
_USUAL_LONGEST = 10_000  # what PyVRP's default penalties suit


def search(instance: Instance, seconds: float, start: Routes | None = None) -> Routes | None:
    """The best feasible routes that it finds, if any. Setting up counts toward the time."""
    deadline = time.monotonic() + seconds
    data, usual = _problem_data(instance, start), pyvrp.PenaltyParams()
    factor = max(float(data.distance_matrix(0).max()) / _USUAL_LONGEST, 1.0)
    penalty = pyvrp.PenaltyParams(max_penalty=usual.max_penalty * factor)
    initial = start and pyvrp.Solution(data, [[node - 1 for node in route] for route in start])
    with warnings.catch_warnings(action="ignore", category=PenaltyBoundWarning):
        best = pyvrp.solve(
            data,
            lambda _cost: time.monotonic() >= deadline,
            collect_stats=False,
            params=pyvrp.SolveParams(penalty=penalty),
            initial_solution=initial or None,
        ).best
    if not best.is_feasible():
        return None
    return [[stop.idx + 1 for stop in route if stop.is_client()] for route in best.routes()]


def _problem_data(instance: Instance, start: Routes | None) -> pyvrp.ProblemData:
    """Times are rounded up and the limit down, so what PyVRP finds feasible is."""
    # No better solution has a leg longer than all of a known one. Such legs, which matrices use
    # for "no road", would leave the others no resolution.
    known = tour_cost(instance, start or [[node] for node in range(1, len(instance.demands))])
    distances, limited = instance.distances.clip(max=2 * known or 1), instance.route_limit < np.inf
    longest = float(max(distances.max(), instance.service.max() * limited)) or 1.0
    whole = not (distances % 1).any() and not (limited and (instance.service % 1).any())
    scale = 1.0 if whole and longest <= _RESOLUTION else _RESOLUTION / longest
    unit = int(np.gcd.reduce(instance.demands)) or 1
    total = int(instance.demands.sum())
    fleet = {"shift_duration": int(min(instance.route_limit * scale, 2**44))} if limited else {}
    service = np.ceil(instance.service * scale * limited).astype(int)
    return pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0) for _ in instance.demands],
        clients=[
            pyvrp.Client(node, [int(demand) // unit], service_duration=int(service[node]))
            for node, demand in enumerate(instance.demands)
            if node
        ],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[
            pyvrp.VehicleType(instance.customers, [min(instance.capacity, total) // unit], **fleet)  # type: ignore[arg-type]
        ],
        distance_matrices=[np.rint(distances * scale).astype(np.int64)],
        duration_matrices=[np.ceil(distances * (scale * limited)).astype(np.int64)],
    )
