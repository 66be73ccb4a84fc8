"""`solve_files`: from `.vrp` files and lists of stops to checked solutions."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from marl_core import UsageError
from marl_core.toolkit import creating
from marl_env_cvrp.builders import SAVINGS, Builder, default_policy, suits_shipped
from marl_env_cvrp.checking import faults, tour_cost
from marl_env_cvrp.instances import Instance, Rounding, Routes
from marl_env_cvrp.loading import load
from marl_env_cvrp.outputs import checked_outputs, write_solution
from marl_env_cvrp.searching.driving import Budget, Watcher, run_search
from marl_env_cvrp.sheets import SHEET_ENDINGS
from marl_env_cvrp.stop_files import load_of, read_stops, stop_names

MAX_WORKERS = 256
_SECONDS = 2.0
_NOTABLE_ROUNDING = 0.01  # of the cost


@frozen(kw_only=True)
class Solved:
    """The routes that `solve_files` found for one file, with their cost."""

    name: str
    policy: str  # what built the first routes
    note: str | None  # why that isn't the policy asked for
    rounding: Rounding
    policy_cost: float  # of the first routes
    cost: float
    other_cost: float | None  # of the same routes with, or without, rounding, if over 1% apart
    reference_cost: float | None  # of the solution beside the input
    gap: float | None  # cost / reference cost − 1
    routes: Routes
    stops: list[list[str]] | None  # the same by name, where the stops have names
    loads: list[float]
    distances: list[float]
    unit: str | None  # of the distances
    iterations: int
    interrupted: bool  # by Ctrl-C. These are the best routes until then
    seconds: float
    out: Path | None


def solve_files(
    files: Sequence[str | Path],
    *,
    out: str | Path | None = None,
    policy: str | Path | None = None,
    seconds: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
    workers: int = 1,
    capacity: float | None = None,
    vehicles: int | None = None,
    matrix: str | Path | None = None,
    rounding: Rounding | None = None,
    plot: str | Path | None = None,
    on_progress: Callable[[str, float, float], None] = lambda name, share, cost: None,
    on_solved: Callable[[Solved], None] = lambda solved: None,
) -> list[Solved]:
    """Solve each file, with the options of `marl-core cvrp solve`.

    Every input and output is checked before the first is solved, and no file is overwritten.
    After Ctrl-C, the last result is marked as interrupted, and any later files are left.
    """
    paths, budget = [Path(file) for file in files], _budget(seconds, iterations, seed, workers)
    loaded = _loaded(paths, capacity, vehicles, matrix, rounding)
    instances = [instance for instance, _ in loaded]
    targets = checked_outputs(paths, instances, out, plot)
    results: list[Solved] = []
    with ExitStack() as scope:
        builder = Builder.named(policy or default_policy(instances, budget.searches), scope)
        for (instance, reference), target in zip(loaded, targets, strict=True):
            builders = [builder] if policy or suits_shipped(instance) else []
            builders += [Builder(SAVINGS)] * (budget.searches or not policy)
            watch = partial(on_progress, instance.name)
            # A copy, so that only one distance matrix is held at a time.
            solved = evolve(solve(evolve(instance), builders, budget, reference, watch), out=target)
            if target:
                write_solution(target, instance, solved.routes, solved.cost)
            results.append(solved)
            on_solved(solved)
            if solved.interrupted:
                break
    if plot:
        from marl_env_cvrp.pictures import solutions_figure  # matplotlib is slow to import

        pairs = [(instance, s.routes) for instance, s in zip(instances, results, strict=False)]
        with creating(Path(plot)) as draft:
            solutions_figure(pairs).savefig(draft)
    return results


def solve(
    instance: Instance,
    builders: list[Builder],
    budget: Budget,
    reference: float | None,
    watch: Watcher,
) -> Solved:
    """The search starts from the best of the builders' routes."""
    started, unlimited = time.monotonic(), evolve(instance, vehicles=None)
    usable = {one.name: one for one in reversed([b.for_instance(instance) for b in builders])}
    starts = [(builder, builder.build(instance)) for builder in usable.values()]
    fleet = instance.vehicles or instance.customers
    builder, routes = min(
        starts, key=lambda start: (max(len(start[1]), fleet), _checked_cost(unlimited, start[1]))
    )
    first_cost, iterations, interrupted = tour_cost(instance, routes), 0, False
    if budget.searches or len(routes) > fleet:
        found, iterations, interrupted = run_search(instance, routes, budget, watch)
        if found is None:
            raise UsageError(
                f"{instance.name}: no routes were found for a fleet of {fleet}, and nothing was "
                f"written. {len(routes)} vehicles are enough. A longer search may find fewer."
            )
        routes = found
    cost = _checked_cost(instance, routes)
    return Solved(
        name=instance.name,
        policy=builder.name,
        note=builder.note,
        rounding=instance.rounding,
        policy_cost=first_cost,
        cost=cost,
        other_cost=_other_cost(instance, routes, cost),
        reference_cost=reference,
        gap=cost / reference - 1 if reference else None,
        routes=routes,
        stops=[stop_names(instance, route) for route in routes] if instance.stop_names else None,
        loads=[load_of(instance, route) for route in routes],
        distances=[tour_cost(instance, [route]) for route in routes],
        unit=instance.unit,
        iterations=iterations,
        interrupted=interrupted,
        seconds=round(time.monotonic() - started, 3),
        out=None,
    )


def _other_cost(instance: Instance, routes: Routes, cost: float) -> float | None:
    if instance.weights is not None or instance.stop_names is not None:
        return None
    rounding: Rounding = "nearest" if instance.rounding == "none" else "none"
    other = tour_cost(evolve(instance, rounding=rounding), routes)
    return other if abs(other - cost) > _NOTABLE_ROUNDING * cost else None


def _budget(seconds: float | None, iterations: int | None, seed: int, workers: int) -> Budget:
    if seconds is not None and iterations is not None:
        raise UsageError("Give --seconds or --iterations, not both.")
    if not 0 <= (seconds or 0) < math.inf:
        raise UsageError(f"--seconds must be zero or more, and finite, not {seconds}.")
    if min(iterations or 0, seed) < 0 or not 1 <= workers <= MAX_WORKERS:
        raise UsageError(
            f"--iterations and --seed must be zero or more, and --workers 1 to {MAX_WORKERS}."
        )
    if seconds is None:
        seconds = _SECONDS if iterations is None else 0.0
    return Budget(seconds=seconds, iterations=iterations, seed=seed, workers=workers)


def _loaded(
    paths: list[Path],
    capacity: float | None,
    vehicles: int | None,
    matrix: str | Path | None,
    rounding: Rounding | None,
) -> list[tuple[Instance, float | None]]:
    if not paths:
        raise UsageError("Name at least one .vrp or .csv file.")
    if vehicles is not None and vehicles < 1:
        raise UsageError(f"--vehicles must be 1 or more, not {vehicles}.")
    loaded: list[tuple[Instance, float | None]] = []
    for path in paths:
        if path.suffix.lower() in SHEET_ENDINGS:
            stops = read_stops(path, capacity, Path(matrix) if matrix else None)
            loaded.append((evolve(stops, vehicles=vehicles, rounding=rounding or "none"), None))
        elif path.suffix.lower() in (".npz", ".pkl"):
            raise UsageError(f"{path} is a test set. Give it to `marl-core eval`, as env.files.")
        elif capacity is not None or matrix:
            raise UsageError(f"--capacity and --matrix are for .csv files, and {path} is none.")
        else:
            loaded.append(load(path, rounding, vehicles))
        instance = loaded[-1][0]
        needed = -(-int(instance.demands.sum()) // instance.capacity)
        if needed > (instance.vehicles or needed):
            raise UsageError(
                f"{path}: the demand fills at least {needed} vehicles, "
                f"and the fleet has {instance.vehicles}. Nothing was written."
            )
    return loaded


def _checked_cost(instance: Instance, routes: Routes) -> float:
    if found := faults(instance, routes):
        raise RuntimeError(f"The routes built for {instance.name} are infeasible: {found[0]}.")
    return tour_cost(instance, routes)
