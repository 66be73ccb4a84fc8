"""Measures of a mesh policy, for the claims of a sweep."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

import marl_core
from marl_core import UsageError, setting
from marl_core.toolkit import read_policy
from marl_env_afem.pareto_curves import Curve, Metric, pareto
from marl_env_afem.wide_domains import Outcome, WideProblem

_SHARED = (
    "pde",
    "horizon",
    "element_limit",
    "reference_refinements",
    "mesh",
    "problem",
    "load_spread",
)


class MeshError:
    """log₁₀ of a policy's error over a baseline's, at equal elements on held-out problems.

    It is the mean over the meshes that the policy makes at its several prices. The baseline's
    error at each size is interpolated, never extrapolated, and −0.3 means half the error.
    """

    @frozen(kw_only=True)
    class Settings:
        baseline: Literal["uniform", "residual-dorfler", "zz-dorfler", "oracle"] = setting(
            "uniform", "Baseline whose error is the unit."
        )
        metric: Metric = setting("squared", "Error to measure.")
        elements: tuple[int, int] = setting((400, 4_000), "Range of mesh sizes that count.")
        problems: int = setting(12, "Number of held-out problems.", ge(1))

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        own, file = self._settings, read_policy(folder)
        task = tuple((f"env.{k}", v) for k, v in file.evaluated_env.items() if k in _SHARED)
        ours = _curve(str(folder), file.step, task, own.problems, own.metric)
        theirs = _curve(own.baseline, None, task, own.problems, own.metric)
        counted = (own.elements[0] <= ours.elements) & (ours.elements <= own.elements[1])
        counted &= (theirs.elements.min(0) <= ours.elements) & (
            ours.elements <= theirs.elements.max(0)
        )
        if not counted.any():
            raise UsageError(
                f"{folder} makes no mesh of {own.elements[0]:,} to {own.elements[1]:,} elements "
                f"whose size '{own.baseline}' also reaches. Widen the measure's `elements`."
            )
        ratios = np.log10(ours.errors / theirs.errors_at(ours.elements))
        return float(ratios[counted].mean())


@lru_cache(maxsize=64)  # several claims may ask about one run
def _curve(
    policy: str,
    step: int | None,
    task: tuple[tuple[str, object], ...],
    problems: int,
    metric: Metric,
) -> Curve:
    runs, baselines = ([], [policy]) if step is None else ([policy], [])
    return pareto(runs, problems=problems, metric=metric, baselines=baselines, settings=dict(task))[
        policy
    ]


class WideDomain:
    """A baseline's cost over a Poisson policy's, to reach one error on a wide square."""

    @frozen(kw_only=True)
    class Settings:
        width: float = setting(
            5.0, "Width of the square; training's domains have 1.", ge(1), le(50)
        )
        baseline: Literal["uniform", "residual-dorfler"] = setting(
            "uniform", "Method to compare with."
        )
        cost: Literal["seconds", "elements"] = setting(
            "seconds", "What is compared, over all the steps."
        )
        most_elements: int = setting(
            1_000_000,
            "Limit on the uniform mesh, whose error is the one to reach.",
            ge(1_000),
            le(4_000_000),
        )

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        own = self._settings
        step = read_policy(folder).step
        ours = _by_policy(folder, step, own.width, own.most_elements, tuple(components))
        problem = _wide(own.width, own.most_elements)
        theirs = problem.uniform if own.baseline == "uniform" else _by_estimator(problem)
        if np.isinf(theirs.elements):
            raise UsageError(f"{own.baseline} doesn't reach the error at width {own.width:g}.")
        return float(getattr(theirs, own.cost) / getattr(ours, own.cost))


_wide = lru_cache(maxsize=1)(WideProblem)
_by_estimator = lru_cache(maxsize=1)(WideProblem.by_estimator)


@lru_cache(maxsize=64)
def _by_policy(
    folder: Path, step: int, width: float, most: int, components: tuple[type | str, ...]
) -> Outcome:
    env, policy = read_policy(folder).env, marl_core.load_policy(folder, components=components)
    price = float(np.sqrt(np.prod(env["price_range"])))
    return _wide(width, most).by_policy(policy, env["features"], env["horizon"], price)
