"""`marl-core wireless study`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from marl_core import UsageError
from marl_core.toolkit import Count, Json, Overrides, parse_overrides, print_json, whole
from marl_env_wireless.scenarios import BudgetName

if find_spec("marl_experiments") is None:
    raise UsageError(
        "The study needs marl-experiments. In a clone of marl-core: "
        "pip install ./packages/experiments"
    )

from marl_experiments import HERE, Where, show_end

app = App(name="wireless", help="Run the eight-scenario wireless study.")


@app.command
def study(
    *,
    out: Path,
    budget: BudgetName = "laptop",
    seeds: Count | None = None,
    method: Annotated[tuple[str, ...], Parameter(metavar="PRESET", show_default=False)] = (),
    overrides: Overrides = (),
    where: Where = HERE,
    json: Json = False,
) -> int:
    """Train Co-MADDPG and its baselines, and draw every figure. The same command again goes on.

    Args:
        out: A new folder, or this study's from before.
        budget: Minutes to try it, an hour or so, or the published cell, networks and length.
        seeds: How many, in place of the budget's.
        method: A preset or TOML file of your own, to join the study. Can be repeated.
        overrides: A setting of every run, such as env.variant=standard. Can be repeated.
    """
    from marl_env_wireless.study import run_study  # matplotlib is slow to import

    result = run_study(
        out,
        budget,
        settings=parse_overrides(overrides),
        seeds=None if seeds is None else whole(seeds, "seeds"),
        methods=method,
        workers=where.worker_limit(),
        slurm=where.cluster(),
        on_end=show_end,
    )
    if json:
        unfinished = [run.listing() for run in result.unfinished]
        print_json({"report": result.report, "summary": result.summary, "unfinished": unfinished})
        return 1 if unfinished else 0
    for run in result.unfinished:
        print(f"{run.status}: {run.name}. {run.reason}")
    if result.unfinished:
        print("The figures need every run. The same command tries those again.")
    else:
        print(f"{'method':<22}{'system QoE':>11}{'seeds':>17}{'gap closed':>12}")
    for row in result.summary:
        span = (
            f"{row['worst_seed']:.3f} to {row['best_seed']:.3f}"
            if row["worst_seed"] < row["best_seed"]
            else "-"
        )
        closed = "-" if row["gap_closed"] is None else f"{row['gap_closed']:.0%}"
        print(f"{row['method']:<22}{row['qoe_system']:>11.3f}{span:>17}{closed:>12}")
    print(f"Report: {result.report}")
    return 1 if result.unfinished else 0
