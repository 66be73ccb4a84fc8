"""`refine_file`: from a user's coarse mesh to a better one."""

import logging
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from attrs import frozen

import marl_core
from marl_core import UsageError, creating, require_new
from marl_env_afem.adapting import Ranking, adapt, by_policy, by_residual
from marl_env_afem.estimators import Solution
from marl_env_afem.fem import Problem
from marl_env_afem.mesh_checks import has_unmerged_vertices
from marl_env_afem.mesh_reading import MAX_ELEMENTS, read_mesh
from marl_env_afem.mesh_writing import output_format, write_mesh
from marl_env_afem.pdes import Poisson
from marl_env_afem.problem_files import read_problem

log = logging.getLogger(__name__)

SHIPPED = "asmr-poisson"
HEURISTIC = "residual-dorfler"


@frozen(kw_only=True)
class Refined:
    out: Path
    policy: str
    elements_before: int
    elements: int
    vertices: int
    estimate_ratio: (
        float | None
    )  # squared residual estimate, after over before; None unless it fell
    seconds: float


def refine_file(
    mesh: str | Path,
    elements: int,
    out: str | Path,
    *,
    problem: str | Path | None = None,
    policy: str | Path | None = None,
    plot: str | Path | None = None,
) -> Refined:
    """Write a refinement of `mesh` with at most `elements` triangles to a new file, `out`."""
    started, out, picture = time.monotonic(), Path(out), Path(plot) if plot else None
    if elements > MAX_ELEMENTS:
        raise UsageError(f"A budget of {elements:,} elements is above the limit, {MAX_ELEMENTS:,}.")
    output_format(out)
    require_new(out)
    if picture:
        require_new(picture, (".png", ".pdf", ".svg"))
    file = read_mesh(Path(mesh))
    if elements < len(file.mesh):
        raise UsageError(
            f"{mesh} already has {len(file.mesh):,} elements, more than the budget of {elements:,}."
        )
    if has_unmerged_vertices(file.mesh):
        log.warning(
            "%s has vertices that coincide. The edges there count as boundary, "
            "as in a crack; if it is none, merge them.",
            mesh,
        )
    task = read_problem(Path(problem) if problem else None, file)
    with ExitStack() as scope:
        name, ranking = _choose(policy, task, scope)
        adapted = adapt(task, elements, ranking)
    result, coarse = adapted.solution, Solution.of(task, task.mesh)
    if not np.isfinite(result.residual).all():
        raise UsageError("The solution overflows. State the mesh and the problem in other units.")
    if len(result.mesh) < 0.8 * elements:
        log.warning("The mesh could not be grown nearer to the budget.")
    write_mesh(out, file, adapted)
    if picture:
        from marl_env_afem.pictures import refinement_figure  # matplotlib is slow to import

        with creating(picture) as draft:
            refinement_figure(file.mesh, result).savefig(draft, dpi=150)
    before, after = (
        (s.residual / result.error_scale**2 * task.weights).sum() for s in (coarse, result)
    )
    return Refined(
        out=out,
        policy=name,
        elements_before=len(file.mesh),
        elements=len(result.mesh),
        vertices=len(result.mesh.points),
        estimate_ratio=float(after / before) if after < before > 1e-12 else None,
        seconds=round(time.monotonic() - started, 2),
    )


def _choose(policy: str | Path | None, problem: Problem, scope: ExitStack) -> tuple[str, Ranking]:
    if policy is None:
        if SHIPPED not in [listing["name"] for listing in marl_core.list_components("policy")]:
            log.warning("The trained policy is not installed, so the residual estimator decides.")
        elif not isinstance(problem, Poisson):
            log.warning(
                "The trained policy knows only Poisson problems, so the residual estimator decides."
            )
        else:
            policy = SHIPPED
    if policy in (None, HEURISTIC):
        return HEURISTIC, by_residual
    assert policy is not None
    env = marl_core.read_policy(policy).env
    if (
        not isinstance(problem, Poisson)
        or env.get("features") != "improved"
        or env["pde"] not in ("poisson", "mixed")
    ):
        raise UsageError(
            f"'{policy}' can't refine this. A trained policy serves Poisson and Laplace "
            "problems, and needs the improved features and env.pde 'poisson' or 'mixed'. "
            f"Try --policy {HEURISTIC}."
        )
    price = float(np.sqrt(np.prod(env["price_range"])))
    return str(policy), by_policy(
        marl_core.load_policy(policy, scope=scope), price, progress=1 - 1 / env["horizon"]
    )
