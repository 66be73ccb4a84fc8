"""Refining to a tolerance or to a budget of elements, with no reference solution."""

import logging
from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from marl_core import Array, Policy
from marl_env_afem.error.estimate import Estimate, estimate
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.graphs import graph
from marl_env_afem.mesh.geometry import Geometry, gap_volumes, snapped
from marl_env_afem.mesh.improving import improved
from marl_env_afem.mesh.nesting import Refinement
from marl_env_afem.mesh.refinement import grow, size_after
from marl_env_afem.pde.problem import Problem, Solution

log = logging.getLogger(__name__)

FULL = 0.95
"""The share of a budget at which refinement stops."""

# Of the mesh in a round. More saves solves, but resolves corners less deeply.
_CAREFUL_GROWTH, _QUICK_GROWTH = {2: 1.3, 3: 1.5}, {2: 1.9, 3: 1.6}
_CAREFUL_BELOW = 500  # elements, whose solves cost nothing
_MARGIN = 1.06  # on the size at which the tolerance is expected to be met
_RESOLUTION = 1e-12
_PROBES = 6
_TYPICAL_MARGIN = 0.02  # the scaled residual of an element that is just worth splitting

Ranking = Callable[[Solution, Array, int], Array]
"""Element numbers, best first, given the estimator's own order and the size to grow to."""


@frozen(kw_only=True, eq=False)
class Freedom:
    """How far the refined mesh may depart from plain subdivision of the coarse one."""

    geometry: Geometry | None = None
    labels: Array | None = None  # [coarse elements]: triangles with the same may trade area
    move_vertices: bool = True  # new ones, off the facets


@frozen(kw_only=True, eq=False)
class Adapted:
    solution: Solution
    estimate: Estimate
    first_estimate: Estimate
    refinement: Refinement  # of the coarse mesh. A flipped triangle's parent has its label
    off_shape: int  # vertices that could not reach the true shape without crushing an element


def adapt(
    problem: Problem, limit: int, tolerance: float | None, rank: Ranking, freedom: Freedom
) -> Adapted:
    """Until the estimated relative error is within `tolerance`, and never past `limit` elements."""
    whole, solution = Refinement.identity(problem.mesh), problem.solution(problem.mesh)
    first = latest = estimate(solution)
    due: Array = np.zeros(len(problem.mesh.points), bool)
    while latest.relative > (tolerance or 0) and len(whole.mesh) < FULL * limit:
        target = _next_size(
            len(whole.mesh), whole.mesh.dimension, limit, tolerance and latest.relative / tolerance
        )
        order = rank(solution, _by_estimate(whole, latest, freedom.geometry), target)
        # A singularity would draw elements down to the coordinates' rounding.
        smallest = (_RESOLUTION * np.abs(whole.mesh.points).max()) ** 2
        step = grow(
            whole.mesh, order[whole.mesh.edge_squares.min(axis=1)[order] > smallest], target, limit
        )
        if step is None:
            break
        whole, due = _finished(
            whole.then(step), np.append(due, np.ones(len(step.midpoints_of), bool)), freedom
        )
        guess = step.interpolate(solution.unknowns) if solution.unknowns is not None else None
        solution = problem.solution(whole.mesh, guess)
        latest = estimate(solution)
    return Adapted(
        solution=solution,
        estimate=latest,
        first_estimate=first,
        refinement=whole,
        off_shape=int(due.sum()),
    )


def _next_size(size: int, dimension: int, limit: int, excess: float | None) -> int:
    """Equal steps to the last. At best the error falls as N^(−1/d); `excess` is what it must."""
    last, growth = float(limit), _CAREFUL_GROWTH[dimension]
    if excess:
        last = min(_MARGIN * size * excess**dimension, limit)
        growth = growth if size < _CAREFUL_BELOW else _QUICK_GROWTH[dimension]
    rounds = np.ceil(np.log(last / size) / np.log(growth))
    return min(int(np.ceil(size * (last / size) ** (1 / rounds))), limit)


def _by_estimate(whole: Refinement, latest: Estimate, geometry: Geometry | None) -> Array:
    """The order of Dörfler marking. The energy in the gap to a curved boundary counts as error."""
    squares = latest.residuals
    if geometry:
        squares = squares + latest.densities * gap_volumes(whole, geometry)
    return np.argsort(-squares, kind="stable")


def _finished(whole: Refinement, due: Array, freedom: Freedom) -> tuple[Refinement, Array]:
    """With the `due` vertices on the true shape, and better triangles; and those still due."""
    mesh, due = (
        snapped(whole, freedom.geometry, due) if freedom.geometry else (whole.mesh, due & False)
    )
    if mesh.dimension == 2:
        new = np.arange(len(mesh.points)) >= len(mesh.points) - len(whole.midpoints_of)
        labels = whole.parent if freedom.labels is None else freedom.labels[whole.parent]
        mesh = improved(
            mesh, labels * (mesh.cell_tags.max() + 1) + mesh.cell_tags, new & freedom.move_vertices
        )
    return evolve(whole, mesh=mesh), due


def by_estimator(solution: Solution, order: Array, target: int) -> Array:
    return order


def by_policy(policy: Policy, price: float, progress: float) -> Ranking:
    """The policy sees each round as one step of an episode, at a price that it knows.

    It was trained to pay for each element, not to meet a budget. So each round searches for the
    error scale, which its features make equivalent to the price, at which its marks give the
    growth that is due. The estimator orders the elements that the search leaves tied.
    """
    rng = np.random.default_rng(0)
    undecided: list[bool] = []

    def rank(solution: Solution, order: Array, target: int) -> Array:
        mesh, indicators = solution.mesh, Indicators(solution)
        # Start from the scale at which the residual alone would mark about enough.
        marginal = np.sort(indicators.residual, axis=0)[-1 - (target - len(mesh)) // 5]
        centre = np.sqrt(marginal) / _TYPICAL_MARGIN
        if not centre.all():
            return order
        memory = np.zeros((len(mesh), policy.memory_size), np.float32)
        votes, shift, stride = np.zeros(len(mesh)), 0.0, 1.5
        for _ in range(_PROBES):
            table = graph(
                indicators, "improved", scale=centre * np.exp(shift), price=price, progress=progress
            )
            marked = policy.act(table, memory, rng)[0] == 1
            votes += marked
            shift, stride = (
                shift + (stride if size_after(mesh, marked) > target else -stride),
                stride / 2,
            )
        if not (np.ptp(votes) or undecided):
            undecided.append(True)
            log.warning("In some rounds the policy ranks no element first, so the estimator does.")
        return np.asarray(order[np.argsort(-votes[order], kind="stable")])

    return rank
