"""`solve_files`: from `.vrp` files to checked solutions."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from attrs import evolve, frozen

from marl_core import UsageError, creating, require_new, writing
from marl_env_cvrp.builders import Builder
from marl_env_cvrp.checking import faults, tour_cost
from marl_env_cvrp.instances import Instance, Rounding, Routes
from marl_env_cvrp.loading import load, solution_beside
from marl_env_cvrp.polishing import search
from marl_env_cvrp.solution_files import solution_text

MAX_PLOTTED = 16


@frozen(kw_only=True)
class Solved:
    name: str
    policy: str
    note: str | None  # why that isn't the policy asked for
    rounding: Rounding
    policy_cost: float
    cost: float
    reference_cost: float | None  # of the solution beside the input
    gap: float | None  # cost / reference cost − 1
    routes: Routes
    seconds: float
    out: Path | None


def solve_files(
    files: Sequence[str | Path],
    *,
    out: str | Path | None = None,
    policy: str | Path | None = None,
    seconds: float = 2.0,
    rounding: Rounding | None = None,
    plot: str | Path | None = None,
    on_solved: Callable[[Solved], None] = lambda solved: None,
) -> list[Solved]:
    """Every input and output is checked before the first is solved. No file is overwritten."""
    paths = [Path(file) for file in files]
    if not paths:
        raise UsageError("Name at least one .vrp file.")
    if not 0 <= seconds < math.inf:
        raise UsageError(f"--seconds must be zero or more, and finite, not {seconds}.")
    loaded = [load(path, rounding) for path in paths]
    with writing(Path(out or "")):
        targets = _targets(paths, Path(out)) if out else [None] * len(paths)
    if plot:
        _require_drawable(paths, [instance for instance, _ in loaded])
    if first := targets[0]:
        with writing(first):  # so that a folder which can't be written costs no solving
            first.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=first.parent).close()
    if plot:
        require_new(Path(plot), (".png", ".pdf", ".svg"))
    results = []
    with ExitStack() as scope:
        builder = Builder.named(policy, scope)
        for (instance, reference), target in zip(loaded, targets, strict=True):
            # A copy, so that only one distance matrix is held at a time.
            solved = evolve(solve(evolve(instance), builder, seconds, reference), out=target)
            if target:
                with creating(target) as draft:
                    draft.write_text(solution_text(solved.routes, solved.cost), encoding="utf-8")
            results.append(solved)
            on_solved(solved)
    if plot:
        from marl_env_cvrp.pictures import solutions_figure  # matplotlib is slow to import

        pairs = [(instance, s.routes) for (instance, _), s in zip(loaded, results, strict=True)]
        with creating(Path(plot)) as draft:
            solutions_figure(pairs).savefig(draft)
    return results


def solve(
    instance: Instance, builder: Builder, seconds: float, reference: float | None = None
) -> Solved:
    started, builder = time.monotonic(), builder.for_instance(instance)
    routes = builder.build(instance)
    cost = policy_cost = _checked_cost(instance, routes)
    polished = search(instance, seconds, routes) if seconds else None
    if polished and tour_cost(instance, polished) < cost:
        routes, cost = polished, _checked_cost(instance, polished)
    return Solved(
        name=instance.name,
        policy=builder.name,
        note=builder.note,
        rounding=instance.rounding,
        policy_cost=policy_cost,
        cost=cost,
        reference_cost=reference,
        gap=cost / reference - 1 if reference else None,
        routes=routes,
        seconds=round(time.monotonic() - started, 3),
        out=None,
    )


def _checked_cost(instance: Instance, routes: Routes) -> float:
    if found := faults(instance, routes):
        raise RuntimeError(f"The routes built for {instance.name} are infeasible: {found[0]}.")
    return tour_cost(instance, routes)


def _targets(paths: list[Path], out: Path) -> Sequence[Path | None]:
    if out.suffix.lower() == ".sol" and not out.is_dir():
        if len(paths) > 1:
            raise UsageError(f"{out} can hold one solution. For several files, --out is a folder.")
        targets = [out]
    elif not out.is_dir() and (out.exists() or out.suffix[1:].isalpha()):
        raise UsageError(f"{out} is a file's name. --out takes a new .sol file, or a folder.")
    else:
        targets = [out / f"{path.stem}.sol" for path in paths]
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
