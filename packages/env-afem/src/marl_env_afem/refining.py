"""`refine_file`: from a user's coarse mesh to a better one, with its solution."""

import logging
import re
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import numpy as np
from attrs import evolve, frozen

import marl_core
from marl_core import UsageError
from marl_core.toolkit import creating, read_policy, require_new
from marl_env_afem.adapting import Adapted, Freedom, Ranking, adapt, by_estimator, by_policy
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.error.peaks import Peak, peaks
from marl_env_afem.graphs import graph
from marl_env_afem.io import inheritance
from marl_env_afem.io.problem_files import Posed, pose
from marl_env_afem.io.reading import MAX_ELEMENTS, MeshFile, read_mesh
from marl_env_afem.io.statements import read_statement
from marl_env_afem.io.writing import output_format, write_mesh
from marl_env_afem.mesh.checks import has_unmerged_vertices
from marl_env_afem.mesh.curves import Curves
from marl_env_afem.mesh.geometry import Geometry, Patch
from marl_env_afem.pde.elasticity import Elasticity
from marl_env_afem.pde.forms import FormProblem
from marl_env_afem.pde.problem import Problem
from marl_env_afem.pde.stokes import Stokes

log = logging.getLogger(__name__)

HEURISTIC = "residual-dorfler"
MAX_STOKES_ELEMENTS = 150_000  # each has about five unknowns, which only a direct solver finds
_OUR_DATA = re.compile(r"solution|pressure|error_indicator|von_mises|max_principal|stress_[xyz]{2}")


@frozen(kw_only=True)
class Curved:
    """A smooth piece of the boundary, or of an interface, that new vertices were put on."""

    shape: str
    groups: list[str]
    facets: int  # of the coarse mesh
    near: tuple[float, ...]


@frozen(kw_only=True)
class Refined:
    out: Path
    problem: list[str]  # in words
    policy: str
    elements_before: int
    elements: int
    vertices: int
    estimated_error: float  # relative, in the energy norm
    estimate_ratio: float | None  # the squared estimate, after over before; None unless it fell
    tolerance: float | None
    tolerance_met: bool | None
    exact: bool  # the coarse mesh needed no refinement
    peak: Peak
    lower_peaks: list[Peak]  # after a singular one, up to the first that converges
    curved: list[Curved]
    off_shape: int  # vertices that stop short of a curve, since they would crush an element
    extent: float  # the part's largest size along an axis
    dropped: list[str]  # what the input had, or the solution has, and the output file hasn't
    seconds: float


def refine_file(
    mesh: Any,
    elements: int | None = None,
    out: str | Path | None = None,
    *,
    problem: str | Path | Problem | None = None,
    tolerance: float | None = None,
    geometry: Literal["curved", "straight"] = "curved",
    policy: str | Path | None = None,
    plot: str | Path | None = None,
) -> Refined:
    """Solve a problem on a mesh, refine it, and write the result with its solution to a new file.

    Args:
        mesh: A file's path, a `Mesh` or a scikit-fem mesh; or a `Problem`, which has its own.
        elements: The most that the result may have. Without a tolerance, it is the aim too.
        out: The new file, whose ending gives its format.
        problem: A problem file's path, or a `FormProblem`, which is then solved on `mesh`.
        tolerance: The relative error in the energy norm to refine down to, such as 0.02.
        geometry: Whether new vertices go on the curves behind the facets, or on the facets.
        policy: A run folder or a trained policy that picks the elements, in the estimator's place.
        plot: A new picture of the result.
    """
    started = time.monotonic()
    out = _require_valid(elements, out, tolerance, geometry, plot)
    file, posed = _inputs(mesh, problem)
    task, dimension = posed.problem, file.mesh.dimension
    output_format(out, dimension)
    limit = _limit(task, elements)
    if has_unmerged_vertices(file.mesh):
        log.warning(
            "The mesh has vertices that coincide. The sides there count as boundary, "
            "as in a crack; if it is none, merge them."
        )
    if posed.caution:
        log.warning("%s", posed.caution)
    shape = _true_shape(file) if geometry == "curved" else None
    labels, ties = inheritance.cell_labels(file), inheritance.ties_values_to_vertices(file)
    with ExitStack() as scope:
        ranking = _ranking(policy, task, scope)
        adapted = adapt(
            task,
            limit,
            tolerance,
            ranking,
            Freedom(geometry=shape, labels=labels, move_vertices=not ties),
        )
    solution, error = adapted.solution, adapted.estimate.relative
    if not np.isfinite(error):
        raise UsageError("The solution overflows. State the mesh and the problem in other units.")
    if not (tolerance or adapted.estimate.exact) and len(solution.mesh) < 0.8 * limit:
        log.warning("The mesh could not be grown nearer to the budget.")

    found = peaks(solution, adapted.estimate, adapted.refinement, shape)
    short = tolerance is not None and error > tolerance
    remark = f"Refined by marl-core. The estimated relative error is {error:.3g}"
    remark += f": SHORT OF ITS TOLERANCE of {tolerance}." if short else "."
    dropped = list(
        dict.fromkeys([*file.content.dropped, *_write(out, file, posed, adapted, remark)])
    )
    if plot:
        from marl_env_afem.pictures import result_figure  # matplotlib is slow to import

        with creating(Path(plot)) as draft:
            result_figure(solution, found).savefig(draft, dpi=150)
    before, after = (float(one.squares.sum()) for one in (adapted.first_estimate, adapted.estimate))
    return Refined(
        out=out,
        problem=posed.description,
        policy=str(policy or HEURISTIC),
        elements_before=len(file.mesh),
        elements=len(solution.mesh),
        vertices=len(solution.mesh.points),
        estimated_error=error,
        estimate_ratio=after / before if after < before else None,
        tolerance=tolerance,
        tolerance_met=None if tolerance is None else not short,
        exact=adapted.first_estimate.exact,
        peak=found[0],
        lower_peaks=found[1:],
        curved=[_described(file, patch) for patch in (shape.patches if shape else ())],
        off_shape=adapted.off_shape,
        extent=float(np.ptp(file.mesh.points, axis=0).max()),
        dropped=dropped,
        seconds=round(time.monotonic() - started, 2),
    )


def _require_valid(
    elements: int | None,
    out: str | Path | None,
    tolerance: float | None,
    geometry: str,
    plot: str | Path | None,
) -> Path:
    if out is None:
        raise UsageError("Name a new file to write, as `out`.")
    if elements is None and tolerance is None:
        raise UsageError("Say how far to refine: --tolerance 0.02, --elements 5000, or both.")
    if tolerance is not None and not 0 < tolerance < 1:
        raise UsageError(
            f"The tolerance is a share between 0 and 1, such as 0.02 for 2%, not {tolerance:g}."
        )
    if (elements or 0) > MAX_ELEMENTS:
        raise UsageError(f"A budget of {elements:,} elements is above the limit, {MAX_ELEMENTS:,}.")
    if geometry not in ("curved", "straight"):
        raise UsageError(f"The geometry is 'curved' or 'straight', not {geometry!r}.")
    output_format(Path(out))
    require_new(Path(out))
    if plot:
        require_new(Path(plot), (".png", ".pdf", ".svg"))
    return Path(out)


def _inputs(mesh: Any, problem: str | Path | Problem | None) -> tuple[MeshFile, Posed]:
    if isinstance(mesh, Problem):
        if problem is not None:
            raise UsageError("Give the problem once: in the mesh's place, or as `problem`.")
        mesh, problem = mesh.mesh, mesh
    statement = (
        None if isinstance(problem, Problem) else read_statement(Path(problem) if problem else None)
    )
    file = read_mesh(mesh)
    # The results of an earlier refinement are about to be replaced.
    if "error_indicator" in file.content.cell_data:
        for data in (file.content.point_data, file.content.cell_data):
            for name in list(filter(_OUR_DATA.fullmatch, data)):
                del data[name]
    if statement:
        return file, pose(statement, file)
    assert isinstance(problem, Problem)
    if problem.mesh is not file.mesh:
        if not isinstance(problem, FormProblem):
            raise UsageError(
                "This problem's conditions belong to its own mesh. Give it in the mesh's place."
            )
        problem = evolve(problem, mesh=file.mesh)
    return file, Posed(problem, [f"A {type(problem).__name__} from Python"])


def _limit(problem: Problem, elements: int | None) -> int:
    most = MAX_STOKES_ELEMENTS if isinstance(problem, Stokes) else MAX_ELEMENTS
    if max(elements or 0, len(problem.mesh)) > most:
        raise UsageError(f"The limit for Stokes flow is {most:,} elements.")
    if elements is not None and elements < len(problem.mesh):
        raise UsageError(
            f"The mesh already has {len(problem.mesh):,} elements, "
            f"more than the budget of {elements:,}."
        )
    return elements or most


def _true_shape(file: MeshFile) -> Geometry | None:
    shape: Geometry
    if file.mesh.dimension == 2:
        shape = Curves(file.mesh, file.hints)
    else:
        from marl_env_afem.mesh.surfaces import Surfaces  # SciPy's optimisers are slow to import

        shape = Surfaces(file.mesh, file.hints)
    return shape if shape.patches else None


def _described(file: MeshFile, patch: Patch) -> Curved:
    groups = [
        name for name, facets in file.boundaries.items() if np.isin(patch.facets, facets).any()
    ]
    near = file.mesh.points[file.mesh.facets[patch.facets[0], 0]]
    return Curved(
        shape=patch.shape, groups=groups, facets=len(patch.facets), near=tuple(near.tolist())
    )


def _ranking(policy: str | Path | None, problem: Problem, scope: ExitStack) -> Ranking:
    if policy is None or policy == HEURISTIC:
        return by_estimator
    stored = read_policy(policy)
    env, indicators = stored.env, Indicators(problem.solution(problem.mesh))
    if env.get("features") != "improved":
        raise UsageError(f"'{policy}' was not trained on meshes with the improved features.")
    table = graph(indicators, "improved", scale=indicators.error_scale, price=1.0, progress=0.0)
    other_pde = not env.get("mesh") and (env["pde"] == "stokes") != isinstance(problem, Stokes)
    if other_pde or table.features.shape[1:] != stored.env_spec.observation.shape:
        raise UsageError(
            f"'{policy}' was trained on another kind of problem, whose features differ. Train one "
            "with env.mesh and env.problem, or leave out --policy."
        )
    price = float(np.sqrt(np.prod(env["price_range"])))
    return by_policy(marl_core.load_policy(policy, scope=scope), price, 1 - 1 / env["horizon"])


def _write(out: Path, file: MeshFile, posed: Posed, adapted: Adapted, remark: str) -> list[str]:
    solution = adapted.solution
    at_points, at_cells = solution.problem.results(solution)
    at_cells["error_indicator"] = adapted.estimate.indicators
    content = inheritance.inherited(file, adapted.refinement, at_cells, posed.boundaries)
    replaced = [
        name
        for name in (*at_points, *at_cells)
        if name in file.content.point_data | file.content.cell_data
    ]
    for name, values in at_points.items():  # viewers take a vector to have three components
        content.point_data[name] = (
            np.pad(values, ((0, 0), (0, 1))) if values.shape[1:] == (2,) else values
        )
    content.remark, content.element_type = (
        remark,
        _element_type(solution.problem, content.element_type),
    )
    return [
        *(f"the input's data '{name}', which the result replaces" for name in replaced),
        *write_mesh(out, content),
    ]


def _element_type(problem: Problem, stated: str | None) -> str:
    """Abaqus's name for the cells: the input's, if that is linear and suits the problem."""
    solid = problem.mesh.dimension == 3
    if isinstance(problem, Elasticity) and not solid:
        return "CPS3" if problem.plane == "stress" else "CPE3"
    if stated and re.fullmatch(r"([DA]?C3D4|(CPS|CPE|[DA]C2D)3)[A-Z]*", stated):
        return stated
    return "C3D4" if solid else "CPS3"
