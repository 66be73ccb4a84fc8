"""`marl-core cvrp solve` and `marl-core cvrp verify`."""

from pathlib import Path
from typing import Annotated

import attrs
from cyclopts import App, Parameter

from marl_core import Json, print_json
from marl_env_cvrp.instances import Rounding
from marl_env_cvrp.solution_files import cost_text, solution_text
from marl_env_cvrp.solving import Solved, solve_files
from marl_env_cvrp.verifying import verify_files

app = App(name="cvrp", help="Solve routing files, or verify a solution.")

Round = Annotated[
    Rounding | None,
    Parameter(name="--round", help="Of each distance. By default, as the solution or file shows."),
]
_ROUNDING = {"nearest": "distances rounded to the nearest integer", "none": "distances not rounded"}


@app.command
def solve(
    *files: Path,
    out: Path | None = None,
    policy: str | None = None,
    seconds: float = 2.0,
    rounding: Round = None,
    plot: Path | None = None,
    json: Json = False,
) -> None:
    """Build routes with a policy, then improve them with PyVRP.

    Args:
        files: CVRPLIB instances.
        out: A new .sol file, or a folder. Without it, the routes are printed.
        policy: A run folder, a trained policy, savings or nearest-neighbour.
        seconds: Of local search for each file; 0 for the policy alone.
        plot: A new picture of the routes.
    """
    results = solve_files(
        files,
        out=out,
        policy=policy,
        seconds=seconds,
        rounding=rounding,
        plot=plot,
        on_solved=lambda solved: None if json else print(_summary(solved), flush=True),
    )
    if json:
        print_json([attrs.asdict(solved) for solved in results])
    elif plot:
        print(f"Plot: {plot}")


def _summary(solved: Solved) -> str:
    def with_gap(cost: float) -> str:
        reference = solved.reference_cost
        return cost_text(cost) + (f" (gap {cost / reference - 1:.2%})" if reference else "")

    effort = f"{len(solved.routes)} routes, {solved.seconds:.1f} s"
    lines = [
        f"{solved.name}: {_ROUNDING[solved.rounding]}" + f"; {solved.note}" * bool(solved.note),
        f"  policy cost  {with_gap(solved.policy_cost)}, by {solved.policy}",
        f"  final cost   {with_gap(solved.cost)}, {effort}",
        f"  wrote {solved.out}" if solved.out else solution_text(solved.routes, solved.cost),
    ]
    return "\n".join(lines)


@app.command
def verify(instance: Path, solution: Path, /, *, rounding: Round = None, json: Json = False) -> int:
    """Recompute a solution's cost and feasibility. The exit status is 1 if either is wrong.

    Args:
        instance: A .vrp file.
        solution: A .sol file.
    """
    verdict = verify_files(instance, solution, rounding)
    if json:
        print_json(attrs.asdict(verdict))
    else:
        cost = "" if verdict.cost is None else f", cost {cost_text(verdict.cost)}"
        state = "valid" if verdict.valid else "NOT valid"
        print(f"{verdict.name}: {state}{cost}, {_ROUNDING[verdict.rounding]}")
        if verdict.stated_cost is None:
            print("  It has no 'Cost' line, so only its feasibility was checked.")
        for fault in verdict.faults:
            print(f"  {fault}")
    return 0 if verdict.valid else 1
