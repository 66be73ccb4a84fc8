"""Where `solve` writes, checked before any time is spent on solving."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from marl_core import UsageError
from marl_core.toolkit import creating, require_new, writing
from marl_env_cvrp.instances import Instance, Routes
from marl_env_cvrp.loading import solution_beside
from marl_env_cvrp.sheets import SHEET_ENDINGS
from marl_env_cvrp.solution_files import solution_text
from marl_env_cvrp.stop_files import write_routes

MAX_PLOTTED = 16


def checked_outputs(
    paths: list[Path], instances: list[Instance], out: str | Path | None, plot: str | Path | None
) -> Sequence[Path | None]:
    """Each input's output file, once all are known to be new and writable."""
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


def write_solution(target: Path, instance: Instance, routes: Routes, cost: float) -> None:
    with creating(target) as draft:
        if target.suffix.lower() == ".csv":
            write_routes(draft, instance, routes)
        else:
            draft.write_text(solution_text(routes, cost), encoding="utf-8")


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
        endings = (
            "-routes.csv" if path.suffix.lower() in SHEET_ENDINGS else ".sol" for path in paths
        )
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
