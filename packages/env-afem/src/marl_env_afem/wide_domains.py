"""A policy that was trained on small domains, on one many times as wide."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from marl_core import Array, Policy
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.error.reference import Reference
from marl_env_afem.graphs import FeatureSet, graph
from marl_env_afem.heuristics import dorfler
from marl_env_afem.mesh.refinement import grow, refine
from marl_env_afem.pde.families import wide_poisson

Marker = Callable[[Indicators, int], Array]
"""From the solution so far and the step, the elements to refine."""

_REFERENCE_SURPLUS = 1.5


class Outcome(NamedTuple):
    elements: float
    error: float  # the integral of its square
    seconds: float  # of the processor, for all the steps


class WideProblem:
    """Uniform refinement goes as deep as `most_elements` allows, and sets the error to reach.

    The reference is refined by the residual estimator, to half as many elements again.
    """

    def __init__(self, width: float, most_elements: int) -> None:
        self.problem = wide_poisson(np.random.default_rng(0), width)
        first = self.problem.mesh
        self.depth = max(int(np.log2(most_elements / len(first)) / 2), 1)
        size, mesh = int(_REFERENCE_SURPLUS * len(first) * 4**self.depth), first
        origin: Array = np.arange(len(first))
        solution = self.problem.solution(mesh)
        while len(mesh) < 0.9 * size:
            # The squared error of an element goes as its estimate times its area.
            order = np.argsort(-Indicators(solution).residual[:, 0] * mesh.volumes, kind="stable")
            refinement = grow(mesh, order, min(2 * len(mesh), size), 2 * size)
            assert refinement is not None
            mesh, origin = refinement.mesh, origin[refinement.parent]
            solution = self.problem.solution(mesh)
        self._reference = Reference.on(
            mesh, solution.fields, origin.searchsorted(np.arange(len(first) + 1))
        )
        self.uniform = self.refined(None, self.depth)

    def refined(self, mark: Marker | None, steps: int) -> Outcome:
        """Without a marker, everything is refined, and only the last mesh is solved."""
        mesh, refinements, started = self.problem.mesh, [], time.process_time()
        for step in range(steps):
            marked: Array = np.ones(len(mesh), bool)
            if mark:
                marked = mark(Indicators(self.problem.solution(mesh)), step)
            refinements.append(refine(mesh, marked))
            mesh = refinements[-1].mesh
        solution = self.problem.solution(mesh)
        seconds, reference = time.process_time() - started, self._reference
        for refinement in refinements:
            reference = reference.regrouped(refinement)
        return Outcome(len(mesh), float(reference.errors(solution)[2].sum()), seconds)

    def at_uniforms_error(self, attempt: Callable[[float], Outcome], effort: float) -> Outcome:
        """Interpolated between two attempts on either side of it. More `effort` refines more.

        A method that never gets down to that error has an infinite cost. One that never rises
        to it costs no more than its least attempt.
        """
        outcomes = [attempt(effort)]
        direction = 1 if outcomes[0].error > self.uniform.error else -1
        while len(outcomes) < 8 and direction * (outcomes[-1].error - self.uniform.error) > 0:
            outcomes.append(attempt(effort + direction * len(outcomes)))
        if direction * (outcomes[-1].error - self.uniform.error) > 0:
            last = outcomes[-1]
            return Outcome(math.inf, last.error, math.inf) if direction > 0 else last
        elements, errors, seconds = np.log(sorted(outcomes[-2:], key=lambda one: one.error)).T
        size, took = (
            np.exp(np.interp(np.log(self.uniform.error), errors, x)) for x in (elements, seconds)
        )
        return Outcome(round(size), self.uniform.error, float(took))

    def by_policy(
        self, policy: Policy, features: FeatureSet, horizon: int, price: float
    ) -> Outcome:
        """The search for the price that gives uniform refinement's error starts at that one."""
        scale = Indicators(self.problem.solution(self.problem.mesh)).error_scale

        def attempt(effort: float) -> Outcome:
            def mark(indicators: Indicators, step: int) -> Array:
                table = graph(
                    indicators,
                    features,
                    scale=scale,
                    price=price / 3**effort,
                    progress=step / horizon,
                )
                memory = np.zeros((len(table.copy), 0), np.float32)
                return np.asarray(policy.act(table, memory, np.random.default_rng(0))[0] == 1)

            return self.refined(mark, horizon)

        return self.at_uniforms_error(attempt, 0)

    def by_estimator(self) -> Outcome:
        """Dörfler's marking after one uniform step, for as many steps as it takes."""

        def mark(indicators: Indicators, step: int) -> Array:
            volumes = indicators.solution.mesh.volumes
            return dorfler(indicators.residual[:, 0] * volumes, 0.9) | (step == 0)

        return self.at_uniforms_error(lambda steps: self.refined(mark, int(steps)), self.depth)
