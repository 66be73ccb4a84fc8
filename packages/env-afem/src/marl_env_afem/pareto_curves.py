"""Error against elements, for trained policies and baselines, on the same held-out problems."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from attrs import frozen

import marl_core
from marl_core import Array, UsageError
from marl_core.toolkit import read_policy

Metric = Literal["squared", "mean", "max", "energy", "worst"]

_THRESHOLDS = [{"policy.theta": theta} for theta in (0.75, 0.55, 0.4, 0.28, 0.18, 0.1, 0.04)]
_SHARES = [  # two uniform steps may already be too many for the smallest meshes
    {"policy.theta": 0.35, "policy.uniform_steps": 1},
    *({"policy.theta": theta} for theta in (0.2, 0.4, 0.55, 0.7, 0.82)),
]
BASELINES: dict[str, list[dict[str, Any]]] = {
    "uniform": [{"policy.uniform_steps": steps} for steps in range(5)],
    "zz": [
        {"policy.theta": theta, "policy.uniform_steps": 2}
        for theta in (0.95, 0.5, 0.2, 0.05, 0.01, 0.002)
    ],
    "zz-dorfler": _SHARES,
    "residual-dorfler": _SHARES,
    "oracle": _THRESHOLDS,
    "max-oracle": _THRESHOLDS,
}
_BEST_RATE = {"squared": -2.0, "mean": -1.0, "max": -1.0, "energy": -1.0, "worst": -1.0}
_MIN_COVERAGE = 0.8


@frozen(eq=False)
class Curve:
    """One policy over its sweep of λ or θ. Both arrays are [settings, problems]."""

    elements: Array
    errors: Array
    metric: Metric

    def means(self) -> tuple[Array, Array]:
        """Geometric means over the problems."""
        return np.exp(np.log(self.elements).mean(axis=1)), np.exp(np.log(self.errors).mean(axis=1))

    def coverage(self, count: int) -> float:
        """The share of problems whose own curve reaches both sides of `count` elements."""
        return float(
            ((self.elements.min(axis=0) <= count) & (count <= self.elements.max(axis=0))).mean()
        )

    def error_at(self, count: int) -> float | None:
        """The geometric mean of the problems' interpolated errors. None if too few reach it.

        A problem that doesn't is continued from its nearest mesh, at linear elements' best rate.
        """
        if self.coverage(count) < _MIN_COVERAGE:
            return None
        counts = np.full((1, self.elements.shape[1]), count)
        return float(np.exp(np.log(self.errors_at(counts)).mean()))

    def errors_at(self, counts: Array) -> Array:
        """Each problem's interpolated errors at its own sizes. Both are [any, problems]."""
        rate, logs = _BEST_RATE[self.metric], []
        for sizes, errors, wanted in zip(
            *map(np.log, (self.elements.T, self.errors.T, counts.T)), strict=True
        ):
            order = np.argsort(sizes, kind="stable")
            logs.append(
                np.interp(wanted, sizes[order], (errors - rate * sizes)[order]) + rate * wanted
            )
        return np.asarray(np.exp(logs).T)


def pareto(
    runs: Sequence[str | Path] = (),
    *,
    problems: int = 100,
    seed: int = 0,
    prices: int = 8,
    metric: Metric = "squared",
    baselines: Sequence[str] = tuple(BASELINES),
    settings: Mapping[str, Any] | None = None,
    env: str | type = "afem",
    on_curve: Callable[[str], None] = lambda name: None,
) -> dict[str, Curve]:
    """Measure error against elements for trained policies and baselines, as curves by name.

    `runs` are folders or policies, each swept over `prices` values of λ.

    Problems are those of the runs, changed by any dotted `settings` such as "env.pde".
    """
    files = {str(run): read_policy(run) for run in runs}
    trained = {name: file.evaluated_env for name, file in files.items()}
    for name, table in trained.items():
        if "price_range" not in table:
            raise UsageError(f"{name} was trained on '{table['name']}', not on meshes.")
    given = dict(settings or {})
    shared: dict[str, Any] = {}
    own_files = ("mesh", "problem", "load_spread") * ("env.pde" not in given)
    for key in ("pde", "horizon", "element_limit", "reference_refinements", *own_files):
        values = {table.get(key) for table in trained.values()}
        if len(values) > 1 and f"env.{key}" not in given:
            raise UsageError(
                f"The runs differ in env.{key}. Choose one with --set env.{key}=VALUE."
            )
        shared |= {f"env.{key}": value for value in values if value is not None}

    if "env.price_range" in given:
        raise UsageError("env.price_range can't be set: each run is swept over its own.")
    sweeps = {name: [*BASELINES[name]] for name in baselines}
    if (
        "uniform" in sweeps and (shared | given).get("env.pde") == "poisson-3d"
    ):  # a step only halves
        sweeps["uniform"] += [{"policy.uniform_steps": steps} for steps in (5, 6)]
    for name, file in files.items():
        low, high = file.env["price_range"]  # evaluation's may be a single price
        sweeps[name] = [
            {"env.price_range": [price, price]}
            for price in np.geomspace(high, low, prices).tolist()
        ]
    curves = {}
    for name, sweep in sweeps.items():
        on_curve(name)
        results = [
            marl_core.evaluate(
                name,
                env=env,
                episodes=problems,
                seed=seed,
                settings=shared | given | values | {"eval.copies": 4},
            ).per_episode
            for values in sweep
        ]
        elements, errors = (
            np.array([[e[key] for e in episodes] for episodes in results])
            for key in ("elements", f"error_{metric}")
        )
        curves[name] = Curve(elements, np.maximum(errors, 1e-30), metric)
    return curves
