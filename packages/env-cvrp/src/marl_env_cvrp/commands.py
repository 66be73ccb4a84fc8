"""`marl-core cvrp solve` and `marl-core cvrp verify`."""

import math
import signal
import sys
import time
from pathlib import Path
from typing import Annotated

import attrs
from cyclopts import App, Parameter

from marl_core.toolkit import Count, Json, print_json, whole
from marl_env_cvrp.instances import Rounding
from marl_env_cvrp.solution_files import cost_text, solution_text
from marl_env_cvrp.solving import Solved, solve_files
from marl_env_cvrp.verifying import verify_files

app = App(name="cvrp", help="Solve routing files, or verify a solution.")

Round = Annotated[
    Rounding | None,
    Parameter(name="--round", help="Of each distance. By default, as the solution or file shows."),
]
_ROUNDING = {
    "nearest": "distances rounded to the nearest integer",
    "up": "distances rounded up",
    "none": "distances not rounded",
}
_LINE_SECONDS = 5.0


@app.command
def solve(
    *files: Path,
    out: Path | None = None,
    capacity: float | None = None,
    vehicles: Count | None = None,
    matrix: Path | None = None,
    seconds: float | None = None,
    iterations: Count | None = None,
    seed: Count = 0,
    workers: Count = 1,
    policy: str | None = None,
    rounding: Round = None,
    plot: Path | None = None,
    json: Json = False,
) -> int:
    """Find short routes by ruin and recreate. Ctrl-C keeps the best so far.

    Args:
        files: CVRPLIB instances, or CSV files of stops with a name, a demand and a place.
        out: A new .sol or .csv file, or a folder. Without it, the routes are printed.
        capacity: What one vehicle carries; for CSV files.
        vehicles: The most routes that a solution may have.
        matrix: A CSV file of the distances from each stop to each other one; for CSV files.
        seconds: Time to search for each file: 2 by default, and 0 for the first routes alone.
        iterations: A budget in place of --seconds, with which the result repeats exactly.
        seed: Seed of the search's random numbers.
        workers: Searches to run side by side, each on its own core.
        policy: A run folder, a trained policy or nearest-neighbour, to build first routes.
        plot: A new picture of the routes.
    """
    progress = _Progress()

    def show(solved: Solved) -> None:
        progress.clear()
        if not json:
            print(_summary(solved), flush=True)

    results = solve_files(
        files,
        out=out,
        policy=policy,
        seconds=seconds,
        iterations=None if iterations is None else whole(iterations, "iterations"),
        seed=whole(seed, "seed"),
        workers=whole(workers, "workers"),
        capacity=capacity,
        vehicles=None if vehicles is None else whole(vehicles, "vehicles"),
        matrix=matrix,
        rounding=rounding,
        plot=plot,
        on_progress=progress.show,
        on_solved=show,
    )
    if json:
        print_json([attrs.asdict(solved) for solved in results])
    elif plot:
        print(f"Plot: {plot}")
    return 128 + signal.SIGINT if results[-1].interrupted else 0


class _Progress:
    """On standard error: one line that changes on a terminal, and a line now and then elsewhere."""

    def __init__(self) -> None:
        self._live, self._shown, self._width = sys.stderr.isatty(), time.monotonic(), 0

    def show(self, name: str, share: float, cost: float) -> None:
        if time.monotonic() - self._shown < (0.1 if self._live else _LINE_SECONDS):
            return
        state = f"best cost {cost:.7g}" if cost < math.inf else "fitting the routes to the fleet"
        line = f"{name}: {share:.0%}, {state}".ljust(self._width)
        print(line, end="\r" if self._live else "\n", file=sys.stderr, flush=True)
        self._shown, self._width = time.monotonic(), len(line) * self._live

    def clear(self) -> None:
        print(" " * self._width, end="\r" * self._live, file=sys.stderr, flush=True)
        self._shown, self._width = time.monotonic(), 0


def _summary(solved: Solved) -> str:
    def with_gap(cost: float) -> str:
        reference = solved.reference_cost
        return cost_text(cost) + (f" (gap {cost / reference - 1:.2%})" if reference else "")

    effort = f"{len(solved.routes)} routes, {solved.seconds:.1f} s"
    measure = _ROUNDING[solved.rounding] + ", in kilometres on the globe" * (solved.unit == "km")
    lines = [
        f"{solved.name}: {measure}" + f"; {solved.note}" * bool(solved.note),
        f"  first cost   {with_gap(solved.policy_cost)}, by {solved.policy}",
        f"  final cost   {with_gap(solved.cost)}, {effort}" + ", interrupted" * solved.interrupted,
    ]
    if solved.other_cost is not None:
        other = _ROUNDING["nearest" if solved.rounding == "none" else "none"]
        lines.append(f"  with {other}, these routes cost {cost_text(solved.other_cost)}")
    if solved.out:
        return "\n".join([*lines, f"  wrote {solved.out}"])
    if solved.stops is None:
        return "\n".join([*lines, solution_text(solved.routes, solved.cost)])
    for number, names in enumerate(solved.stops):
        totals = f"load {solved.loads[number]:.13g}, distance {solved.distances[number]:.6g}"
        shown = (name if name.isprintable() else repr(name) for name in names)
        lines.append(f"Route {number + 1} ({totals}): {' > '.join(shown)}")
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
