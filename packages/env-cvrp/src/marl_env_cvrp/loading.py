"""An instance with its rounding settled, by the user, by a solution, or by the file itself."""

import logging
from pathlib import Path

from attrs import evolve

from marl_core import UsageError
from marl_env_cvrp.checking import faults, tour_cost
from marl_env_cvrp.instance_files import read_numbered
from marl_env_cvrp.instances import Instance, Rounding
from marl_env_cvrp.solution_files import Solution, cost_text, read_solution

log = logging.getLogger(__name__)


def shown_rounding(instance: Instance, solution: Solution) -> Rounding:
    """The one under which the solution's cost is right; failing that, the instance's own."""
    if not instance.has_all(solution.routes):
        return instance.rounding
    options: list[Rounding] = ["up" if instance.rounding == "up" else "nearest", "none"]
    costs = {one: tour_cost(evolve(instance, rounding=one), solution.routes) for one in options}
    if solution.cost is not None and not float(solution.cost).is_integer():
        return "none"  # rounded legs add up to a whole number
    exact = [one for one in options if solution.cost == costs[one]]
    fitting = exact or [one for one in options if solution.states(costs[one])]
    return fitting[0] if len(fitting) == 1 else instance.rounding


def solution_beside(path: Path) -> Path:
    upper = path.with_suffix(".SOL")
    return upper if upper.is_file() else path.with_suffix(".sol")


def load(
    path: Path, rounding: Rounding | None = None, vehicles: int | None = None
) -> tuple[Instance, float | None]:
    """A solvable instance, and the cost of the solution beside it, if that is a valid one."""
    instance, numbers = read_numbered(path)
    beside, solution = solution_beside(path), None
    if beside.is_file():
        try:
            solution = read_solution(beside)
        except UsageError as error:
            log.warning("%s It is not used for comparison.", error)
    rounding = rounding or (shown_rounding(instance, solution) if solution else instance.rounding)
    instance = evolve(instance, rounding=rounding, vehicles=vehicles or instance.vehicles)
    if instance.is_limited:
        trips = instance.round_trips()
        if trips.max() > instance.allowance:
            raise UsageError(
                f"{path}: node {numbers[trips.argmax()]} can't be reached. "
                f"A direct trip there and back, with service, takes {trips.max():.10g}, "
                f"and DISTANCE is {instance.route_limit:.10g}."
            )
    if solution is None:
        return instance, None
    if found := faults(instance, solution.routes):
        log.warning("%s is not used for comparison: %s.", beside, found[0])
        return instance, None
    cost = tour_cost(instance, solution.routes)
    if solution.cost is not None and not solution.states(cost):
        log.warning(
            "%s states a cost of %s. With rounding '%s' its routes cost %s, which the gap uses.",
            *(beside, solution.cost, rounding, cost_text(cost)),
        )
    return instance, cost
