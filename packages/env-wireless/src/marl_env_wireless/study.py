"""`run_study`: one sweep, and then every figure and table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from attrs import asdict, evolve, frozen

import marl_core
from marl_core import UsageError
from marl_core.toolkit import overridden, read_config, structure, writing
from marl_env_wireless import plots, scenarios
from marl_env_wireless.config import WirelessSettings
from marl_env_wireless.env import METRICS
from marl_env_wireless.panels import QOE, panels
from marl_env_wireless.scenarios import BUDGETS, CONSTANT, HEURISTICS, LEARNERS, ORACLE, BudgetName
from marl_env_wireless.scores import Scores
from marl_experiments import Run, Slurm, sweep, write_csv, write_report

_FIXED = (
    "seed",
    "sweep",
    "variants",
    "preset",
    "shapers",
    "wrappers",
    "eval.env",
    "env.name",
    "learner.name",
)
_LEAST_GAP = 0.005  # below this, a share of it is noise


@frozen(kw_only=True)
class StudyResult:
    report: Path
    summary: list[dict[str, Any]]  # a row for each method; empty unless every run finished
    unfinished: list[Run]


def run_study(
    out: str | Path,
    budget: BudgetName = "laptop",
    *,
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    methods: Iterable[str | Path] = (),
    workers: int | None = None,
    slurm: Slurm | None = None,
    on_end: Callable[[Run, int, int], None] = lambda run, ended, total: None,
) -> StudyResult:
    """Train and compare every wireless method, and write the study's figures and report.

    The same call again goes on from where it was.

    `settings` are dotted keys of every run. `methods` are presets or TOML files of your own.
    """
    if LEARNERS[scenarios.OURS] not in [c["name"] for c in marl_core.list_components("preset")]:
        raise UsageError(
            "The study needs marl-algo-comaddpg. In a clone of marl-core: "
            "pip install ./packages/algo-{common,ddpg,dqn,comaddpg}"
        )
    out, plan, overrides = Path(out), BUDGETS[budget], _checked(settings or {})
    if seeds is not None and seeds < 1:
        raise UsageError(f"--seeds must be 1 or more, not {seeds}.")
    plan = evolve(plan, seeds=seeds or plan.seeds)
    values = overridden(overridden({"env": {}}, plan.settings), overrides)["env"]
    usual, cell = (
        structure(WirelessSettings, values, "env"),
        {f"env.{k}": v for k, v in values.items()},
    )
    for points in scenarios.cells(usual).values():  # before any training
        for changes in points.values():
            structure(WirelessSettings, overridden({"env": values}, changes)["env"], "env")

    own = _own_methods(methods, usual)
    table = scenarios.sweep_table(plan, overrides, usual, own)
    result = sweep(table, out, workers=workers, slurm=slurm, reports=False, on_end=on_end)
    summary = (
        [] if result.unfinished else _publish(out, Scores(result.runs, plan, cell, own), usual)
    )
    return StudyResult(report=write_report(out), summary=summary, unfinished=result.unfinished)


def _own_methods(presets: Iterable[str | Path], usual: WirelessSettings) -> dict[str, str]:
    """By their files' names. All methods must meet one cell."""
    own: dict[str, str] = {}
    for preset in map(str, presets):
        name, cell = Path(preset).stem, dict(read_config(preset).get("env", {}))
        if name in (*own, *LEARNERS, *HEURISTICS) or preset in LEARNERS.values():
            raise UsageError(f"The study already has the method '{name}'.")
        if cell.pop("name", None) != "wireless":
            raise UsageError(f"{preset} must name the environment 'wireless'.")
        stated = structure(WirelessSettings, cell, "env")
        if keys := [key for key in cell if getattr(stated, key) != getattr(usual, key)]:
            raise UsageError(
                f"{preset} changes env.{keys[0]}, but all methods must meet one cell. "
                f"Give it to them all with --set env.{keys[0]}=VALUE."
            )
        own[name] = preset
    return own


def _setting(scores: Scores, usual: WirelessSettings) -> str:
    """The budget and the cell, in words."""
    run, default = scores.runs[scenarios.OURS][0].settings, WirelessSettings()
    stated = ("variant", "semantic_users", "traditional_users")
    changes = "".join(
        f", {key} = {value}"
        for key, value in asdict(usual).items()
        if key not in stated and value != asdict(default)[key]
    )
    return (
        f"Budget: {scores.budget.name}, {run['steps']:,} steps, γ = {run['learner.discount']:g}. "
        f"Cell: {usual.variant}, {usual.semantic_users} + {usual.traditional_users} users{changes}."
    )


def _checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As nested tables. What tells the methods apart stays the study's to set."""
    overrides = overridden({}, {k: v for k, v in settings.items() if not k.startswith(_FIXED)})
    inner = [
        f"{k}.{name}" for k, table in overrides.items() if isinstance(table, dict) for name in table
    ]
    if fixed := [key for key in (*settings, *inner) if key.startswith(_FIXED)]:
        raise UsageError(
            f"The study sets '{fixed[0]}' itself. Use --seeds for more seeds, "
            "or `marl-core sweep` on the wireless presets for a study of your own."
        )
    if not all(isinstance(overrides.get(key, {}), dict) for key in ("env", "learner")):
        raise UsageError("Write env.KEY=VALUE or learner.KEY=VALUE.")
    return overrides


def _publish(out: Path, scores: Scores, usual: WirelessSettings) -> list[dict[str, Any]]:
    with writing(out):
        for name in ("figures", "data"):
            (out / name).mkdir(exist_ok=True)
    budget = scores.budget
    spread = f"Interquartile means of {budget.seeds} seeds, with 95% t intervals"
    for panel in panels(scores, usual):
        held_out = f"; {budget.episodes} held-out episodes" * (
            "during training" not in panel.origin
        )
        paths = (out / "figures" / f"{panel.name}.{kind}" for kind in ("svg", "pdf"))
        plots.save(
            panel,
            f"{spread}{held_out}. {_setting(scores, usual)}",
            [*LEARNERS, scenarios.UNORDERED, *scores.learners[len(LEARNERS) :]],
            *paths,
        )
        rows = [
            (name, x, e.value, e.low, e.high)
            for name, points in panel.series.items()
            for x, e in points
        ]
        write_csv(
            out / "data" / f"{panel.name}.csv", [("series", panel.x, panel.y, "low", "high"), *rows]
        )
    summary = list(_summary(scores))
    write_csv(out / "summary.csv", [list(summary[0]), *(list(row.values()) for row in summary)])
    return summary


def _summary(scores: Scores) -> Iterator[dict[str, Any]]:
    floor, ceiling = (scores.estimate(method, QOE).value for method in (CONSTANT, ORACLE))
    for method in (*scores.learners, scenarios.UNORDERED, *HEURISTICS):
        qoe, seeds = scores.estimate(method, QOE), np.array(scores.by_seed(method, QOE))
        closed = (qoe.value - floor) / (ceiling - floor) if ceiling - floor > _LEAST_GAP else None
        yield {
            "method": method,
            **{metric: scores.estimate(method, metric).value for metric in METRICS},
            "worst_seed": float(seeds.min()),
            "best_seed": float(seeds.max()),
            "gap_closed": closed,
        }
