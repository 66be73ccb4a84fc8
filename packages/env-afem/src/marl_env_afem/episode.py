"""One mesh, as it is refined."""

import numpy as np

from marl_core import Array
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.error.reference import Reference, totals
from marl_env_afem.mesh.refinement import refine
from marl_env_afem.pde.problem import Problem, Solution

_EXACT = 1e-30


class Episode:
    def __init__(self, seed: int, problem: Problem, reference: Reference, price: float) -> None:
        self.seed, self.price = seed, price
        self.weights = np.array(problem.weights) / sum(problem.weights)
        self.initial_size = len(problem.mesh)
        self.marks: list[Array] = []
        self.indicators = Indicators(problem.solution(problem.mesh))
        self.scale = self.indicators.error_scale
        self._reference = reference
        self._first = reference, self.solution
        self._worst: float | None = None
        self.errors = reference.errors(self.solution)  # [4, elements, fields]
        self.initial_errors = np.maximum(totals(self.errors), _EXACT)  # [4, fields]

    @property
    def solution(self) -> Solution:
        return self.indicators.solution

    def __len__(self) -> int:
        return len(self.solution.mesh)

    def advance(self, marked: Array) -> Array:
        """Refine and solve. Gives each new element's parent."""
        self.marks.append(marked)
        if not marked.any():
            return np.arange(len(self))
        refinement = refine(self.solution.mesh, marked)
        self.indicators = Indicators(self.solution.problem.solution(refinement.mesh))
        self._reference = self._reference.regrouped(refinement)
        self.errors, self._worst = self._reference.errors(self.solution), None
        return refinement.parent

    def element_errors(self) -> Array:
        """[4, elements]: each field relative to its first mesh's error, then weighted."""
        return np.asarray((self.errors / self.initial_errors[:, None] * self.weights).sum(axis=2))

    def worst_error(self) -> float:
        """That of the worst 0.1% of the samples, likewise."""
        if self._worst is None:
            first = np.maximum(Reference.worst(*self._first), _EXACT)
            self._worst = float((self._reference.worst(self.solution) / first * self.weights).sum())
        return self._worst

    def total_errors(self) -> Array:
        """[4], likewise."""
        return np.asarray((totals(self.errors) / self.initial_errors * self.weights).sum(axis=1))
