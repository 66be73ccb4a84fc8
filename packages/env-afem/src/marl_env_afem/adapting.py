"""Refining to a budget of elements, with no reference solution.

A policy was trained to pay a price for each element, not to meet a budget. So each round
searches for the price at which its marks make the mesh grow by the amount that is due.
"""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np
from attrs import frozen

from marl_core import Array, Policy
from marl_env_afem.estimators import Solution
from marl_env_afem.fem import Problem
from marl_env_afem.flipping import flipped
from marl_env_afem.graphs import graph
from marl_env_afem.mesh import Mesh
from marl_env_afem.refinement import closure, longest_edges, size_after, split_edges

GROWTH = 1.3
"""Of the mesh in a round. More would save solves, but resolve corners less deeply."""
FULL = 0.95
_RESOLUTION = 1e-12
_PROBES = 6
_TYPICAL_MARGIN = 0.02  # the scaled residual of an element that is just worth splitting

Ranking = Callable[[Solution, int], Array]
"""Element numbers, best first, for a mesh that is to grow to the size given."""


@frozen(eq=False)
class Adapted:
    solution: Solution
    origin: Array  # [elements], sorted: the coarse element that each lies in
    midpoints: list[Array]  # for each round, [added vertices, 2]

    def interpolate(self, values: Array) -> Array:
        """Values at the coarse vertices, at all. Whole numbers are copied from an edge's end."""
        exact = values.dtype.kind == "f"
        return self._extend(
            values, lambda first, second: 0.5 * (first + second) if exact else first
        )

    def spread(self, labels: Array, coarse: Mesh) -> Array:
        """A label passes on where both ends have it. One that lay only on lines stays on them."""
        spread = self._extend(labels, lambda first, second: first * (first == second))
        inner = np.setdiff1d(labels[np.setdiff1d(np.arange(len(labels)), coarse.lines)], [0])
        on_lines = np.isin(np.arange(len(spread)), self.solution.mesh.lines)
        return np.asarray(spread * (on_lines | np.isin(spread, inner)))

    def _extend(self, values: Array, between: Callable[[Array, Array], Array]) -> Array:
        for ends in self.midpoints:
            values = np.concatenate([values, between(values[ends[:, 0]], values[ends[:, 1]])])
        return values


def adapt(problem: Problem, budget: int, rank: Ranking) -> Adapted:
    """Never more than `budget` elements."""
    adapted = Adapted(Solution.of(problem, problem.mesh), np.arange(len(problem.mesh)), [])
    while len(mesh := adapted.solution.mesh) < FULL * budget:
        rounds_left = np.ceil(np.log(budget / len(mesh)) / np.log(GROWTH))
        target = min(round(len(mesh) * (budget / len(mesh)) ** (1 / rounds_left)), budget)
        order = rank(adapted.solution, target)
        # A singularity would draw elements down to the coordinates' rounding.
        divisible = mesh.side_squares.min(axis=1) > (_RESOLUTION * np.abs(mesh.points).max()) ** 2
        split = _fill(mesh, order[divisible[order]], target, budget)
        if not split.any():
            break
        refinement = split_edges(mesh, split)
        origin = adapted.origin[refinement.parent]
        adapted = Adapted(
            Solution.of(problem, flipped(refinement.mesh, origin)),
            origin,
            [*adapted.midpoints, refinement.midpoints_of],
        )
    return adapted


def by_residual(solution: Solution, target: int) -> Array:
    """The order of Dörfler marking. Where the estimate is nothing, the largest come first."""
    estimate = (solution.residual / solution.error_scale**2 * solution.problem.weights).sum(axis=1)
    areas = solution.mesh.areas
    return np.argsort(-(estimate + 1e-16 * areas / areas.max()), kind="stable")


def by_policy(policy: Policy, price: float, progress: float) -> Ranking:
    """The policy sees each round as one step of an episode, at a price that it knows.

    What is searched is the error scale, which its features make equivalent to the price.
    """
    rng = np.random.default_rng(0)

    def rank(solution: Solution, target: int) -> Array:
        mesh, order = solution.mesh, by_residual(solution, target)
        # Start from the scale at which the residual alone would mark about enough.
        marginal = order[(target - len(mesh)) // 5]
        centre = np.sqrt(solution.residual[marginal]) / _TYPICAL_MARGIN
        if not centre.all():
            return order
        memory = np.zeros((len(mesh), policy.memory_size), np.float32)
        votes, shift, stride = np.zeros(len(mesh)), 0.0, 1.5
        for _ in range(_PROBES):
            table = graph(
                solution, "improved", scale=centre * np.exp(shift), price=price, progress=progress
            )
            marked = policy.act(table, memory, rng)[0] == 1
            votes += marked
            too_many = size_after(mesh, closure(mesh, mesh.side_edges[marked].ravel())) > target
            shift, stride = shift + (stride if too_many else -stride), stride / 2
        return np.asarray(order[np.argsort(-votes[order], kind="stable")])

    return rank


def _fill(mesh: Mesh, order: Array, target: int, budget: int) -> Array:
    """The edges that the longest head of `order` splits without passing `target`."""

    def split_by(count: int) -> Array:
        return closure(mesh, mesh.side_edges[order[:count]].ravel())

    count = bisect_right(
        range(1, len(order) + 1), target, key=lambda n: size_after(mesh, split_by(n))
    )
    if count:
        return split_by(count)
    # A whole element is too much for a tiny mesh, so try halving one.
    halvings = (closure(mesh, edge[None]) for edge in longest_edges(mesh)[order])
    return next((split for split in halvings if size_after(mesh, split) <= budget), split_by(0))
