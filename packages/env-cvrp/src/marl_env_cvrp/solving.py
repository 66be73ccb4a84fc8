"""`solve_files`: from `.vrp` files and lists of stops to checked solutions."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from marl_core import UsageError, creating, require_new, writing
from marl_env_cvrp.builders import SAVINGS, Builder, default_policy, suits_shipped
from marl_env_cvrp.checking import faults, tour_cost
from marl_env_cvrp.instances import Instance, Rounding, Routes
from marl_env_cvrp.loading import load, solution_beside
from marl_env_cvrp.searching.driving import Budget, Watcher, run_search
from marl_env_cvrp.solution_files import solution_text
from marl_env_cvrp.stop_files import load_of, read_stops, stop_names, write_routes

MAX_PLOTTED = 16
MAX_WORKERS = 256
_SECONDS = 2.0
_SHEETS = (".csv", ".tsv")
_NOTABLE_ROUNDING = 0.01  # of the cost


@frozen(kw_only=True)
class Solved:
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
    targets = _checked_outputs(paths, instances, out, plot)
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
                _write(target, instance, solved)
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
    cost, unrounded = _checked_cost(instance, routes), instance.rounding == "none"
    other = tour_cost(evolve(instance, rounding="nearest" if unrounded else "none"), routes)
    comparable = instance.weights is None and instance.stop_names is None
    return Solved(
        name=instance.name,
        policy=builder.name,
        note=builder.note,
        rounding=instance.rounding,
        policy_cost=first_cost,
        cost=cost,
        other_cost=other if comparable and abs(other - cost) > _NOTABLE_ROUNDING * cost else None,
        reference_cost=reference,
        gap=cost / reference - 1 if reference else None,
        routes=routes,
        stops=[stop_names(instance, route) for route in routes] if instance.stop_names else None,
        loads=[load_of(instance, route) for route in routes],
        distances=[tour_cost(instance, [route]) for route in routes],
        unit="km" if instance.radius else None,
        iterations=iterations,
        interrupted=interrupted,
        seconds=round(time.monotonic() - started, 3),
        out=None,
    )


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
        if path.suffix.lower() in _SHEETS:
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


def _checked_outputs(
    paths: list[Path], instances: list[Instance], out: str | Path | None, plot: str | Path | None
) -> Sequence[Path | None]:
    with writing(Path(out or "")):
        targets = _targets(paths, Path(out)) if out else [None] * len(paths)
    if plot:
        _require_drawable(paths, instances)
    if first := targets[0]:
        with writing(first):  # so that a folder which can't be written costs no solving
            first.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=first.parent).close()
    if plot:
        require_new(Path(plot), (".png", ".pdf", ".svg"))
    return targets


def _write(target: Path, instance: Instance, solved: Solved) -> None:
    with creating(target) as draft:
        if target.suffix.lower() == ".csv":
            write_routes(draft, instance, solved.routes)
        else:
            draft.write_text(solution_text(solved.routes, solved.cost), encoding="utf-8")


def _checked_cost(instance: Instance, routes: Routes) -> float:
    if found := faults(instance, routes):
        raise RuntimeError(f"The routes built for {instance.name} are infeasible: {found[0]}.")
    return tour_cost(instance, routes)


def _targets(paths: list[Path], out: Path) -> Sequence[Path | None]:
    if out.suffix.lower() in (".sol", ".csv") and not out.is_dir():
        if len(paths) > 1:
            raise UsageError(f"{out} can hold one solution. For several files, --out is a folder.")
        targets = [out]
    elif not out.is_dir() and (out.exists() or out.suffix[1:].isalpha()):
        raise UsageError(
            f"{out} is a file's name. --out takes a new .sol or .csv file, or a folder."
        )
    else:
        endings = ("-routes.csv" if path.suffix.lower() in _SHEETS else ".sol" for path in paths)
        targets = [out / (path.stem + ending) for path, ending in zip(paths, endings, strict=True)]
    sources: dict[str, Path] = {}
    for path, target in zip(paths, targets, strict=True):
        if target.exists() and target.resolve() == solution_beside(path).resolve():
            raise UsageError(
                f"{target} is {path}'s own solution, and is kept. Choose another --out."
            )
        if target.exists():
            require_new(target)
        if (name := target.name.casefold()) in sources:
            raise UsageError(f"{sources[name]} and {path} would both be written to {target}.")
        sources[name] = path
    return targets


def _require_drawable(paths: list[Path], instances: list[Instance]) -> None:
    if len(paths) > MAX_PLOTTED:
        raise UsageError(f"--plot draws at most {MAX_PLOTTED} files.")
    for path, instance in zip(paths, instances, strict=True):
        if instance.coordinates is None:
            raise UsageError(f"{path} has no coordinates to draw. Leave out --plot.")
