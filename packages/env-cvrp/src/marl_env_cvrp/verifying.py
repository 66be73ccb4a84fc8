"""`verify_files`: is a solution feasible, and is its cost what it says?"""

from pathlib import Path

from attrs import evolve, frozen

from marl_core import UsageError
from marl_env_cvrp.checking import faults, tour_cost
from marl_env_cvrp.instance_files import read_instance
from marl_env_cvrp.instances import Rounding
from marl_env_cvrp.loading import shown_rounding
from marl_env_cvrp.sheets import SHEET_ENDINGS
from marl_env_cvrp.solution_files import cost_text, read_solution


@frozen(kw_only=True)
class Verdict:
    """What `verify_files` found: whether a solution is feasible, and what it costs."""

    name: str
    valid: bool
    feasible: bool
    rounding: Rounding
    cost: float | None  # None if it names customers that don't exist
    stated_cost: float | None
    faults: list[str]


def verify_files(
    instance_file: str | Path, solution_file: str | Path, rounding: Rounding | None = None
) -> Verdict:
    """Check a solution file against its instance, as `marl-core cvrp verify` does."""
    if Path(instance_file).suffix.lower() in SHEET_ENDINGS:
        raise UsageError(
            "verify takes a CVRPLIB instance and its .sol file, not a spreadsheet. "
            "`cvrp solve` has already checked any routes that it wrote."
        )
    instance, solution = read_instance(instance_file), read_solution(solution_file)
    instance = evolve(instance, rounding=rounding or shown_rounding(instance, solution))
    found, cost = faults(instance, solution.routes), None
    feasible = not found
    if instance.has_all(solution.routes):
        cost = tour_cost(instance, solution.routes)
        if solution.cost is not None and not solution.states(cost):
            found.append(f"it states a cost of {solution.cost}, but costs {cost_text(cost)}")
    return Verdict(
        name=instance.name,
        valid=not found,
        feasible=feasible,
        rounding=instance.rounding,
        cost=cost,
        stated_cost=None if solution.cost is None else float(solution.cost),
        faults=found,
    )
