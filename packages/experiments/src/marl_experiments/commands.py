"""`marl-core sweep`, `tune`, `compare` and `report`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import attrs
from attrs import frozen
from cyclopts import Parameter

import marl_experiments
from marl_core import UsageError
from marl_core.toolkit import (
    Count,
    Imports,
    Json,
    Overrides,
    creating,
    number,
    parse_overrides,
    print_json,
    require_new,
    structure,
    whole,
)
from marl_experiments import tables
from marl_experiments.keys import text
from marl_experiments.runs import Run
from marl_experiments.slurm_options import Slurm, minutes_of
from marl_experiments.tuning.record import Trial

Keys = Annotated[tuple[str, ...], Parameter(metavar="KEY", show_default=False)]


@Parameter(name="*", group="Where to run")
@frozen(kw_only=True)
class Where:
    """The options of a command that sweeps.

    Args:
        workers: The most runs at once; by default, one for each core, or all on Slurm.
        slurm: Submit a job array, and wait for it.
        partition: The Slurm partition to run in.
        account: The Slurm account to charge.
        qos: The Slurm quality of service to ask for.
        constraint: Features that a node must have, as sbatch takes them.
        time: Of a job, in minutes or as H:M:S; 60 by default. It then saves and queues again.
        memory: Of a job, such as 8G.
        gpus: For each job, as 1 or with a type as a100:1. Set `device` in the sweep too.
        sbatch: Any other option of sbatch, such as mail-type=END or exclusive. Can be repeated.
    """

    workers: Count | None = None
    slurm: bool = False
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    time: str | None = None
    memory: str | None = None
    gpus: Annotated[str | None, Parameter(metavar="[TYPE:]N")] = None
    sbatch: Annotated[
        tuple[str, ...],
        Parameter(metavar="OPTION[=VALUE]", show_default=False, allow_leading_hyphen=True),
    ] = ()

    def worker_limit(self) -> int | None:
        return None if self.workers is None else whole(self.workers, "workers")

    def cluster(self) -> Slurm | None:
        minutes = None if self.time is None else minutes_of(self.time)
        gpu_type, _, gpus = (self.gpus or "").rpartition(":")
        others = (option.lstrip("-").partition("=") for option in self.sbatch)
        values = {
            "qos": self.qos,
            "constraint": self.constraint,
            "gpu_type": gpu_type or None,
            "sbatch": {key: value if equals else True for key, equals, value in others} or None,
            "partition": self.partition,
            "account": self.account,
            "minutes": minutes,
            "memory": self.memory,
            "gpus": int(gpus) if gpus.isdecimal() else gpus or None,
        }
        given = {key: value for key, value in values.items() if value is not None}
        if given and not self.slurm:
            raise UsageError(
                "Slurm's options, such as --partition, --time and --gpus, need --slurm."
            )
        return structure(Slurm, given, "slurm") if self.slurm else None


HERE = Where()
"""The default `Where`, which runs a sweep on this machine."""


def show_end(run: Run, ended: int, total: int) -> None:
    """Print a line of progress when one of a sweep's runs has ended."""
    print(f"{ended}/{total} {run.status}: {run.folder.name}", file=sys.stderr)


def _show_measure(run: Run, measure: str) -> None:
    print(f"Measuring {measure} of {run.folder.name}.", file=sys.stderr)


def sweep(
    file: Path, /, *, out: Path, overrides: Overrides = (), where: Where = HERE, json: Json = False
) -> int:
    """Run a grid of configurations. The same command again goes on from where it was.

    Args:
        file: An installed sweep's name, or a run's file with [sweep] lists or [variants.NAME].
        out: A new folder, or this sweep's from before.
        overrides: A key of the file, such as device=cuda or sweep.seed=[0,1]. Can be repeated.
    """
    result = marl_experiments.sweep(
        file,
        out,
        settings=parse_overrides(overrides),
        workers=where.worker_limit(),
        slurm=where.cluster(),
        on_end=show_end,
        on_measure=_show_measure,
    )
    if json:
        runs = [run.listing() for run in result.runs]
        print_json(
            {
                "folder": out,
                "skipped": result.skipped,
                "runs": runs,
                "claims": list(map(attrs.asdict, result.findings)),
            }
        )
    else:
        finished = len(result.runs) - len(result.unfinished)
        before = f", {result.skipped} of them before" * bool(result.skipped)
        print(f"{finished} of {len(result.runs)} runs finished{before}.")
        for run in result.unfinished:
            print(f"  {run.status}: {run.folder.name}. {text(run.reason)}")
        for run in result.runs:
            for notice in run.data.result.notices if run.status == "finished" else ():
                print(f"  {run.folder.name}: {notice}")
        for finding in result.findings:
            print(
                f"{finding.verdict.capitalize()}: {text(finding.text)}\n  {text(finding.evidence)}"
            )
        print(f"Logs: {out / 'logs'}\nReport: {out / 'report.html'}")
        print(f"Compare them: marl-core compare {shlex.quote(str(out))}")
    return 1 if result.unfinished else 0


def tune(
    file: Path,
    /,
    *,
    trials: Count,
    out: Path,
    seeds: Count = 5,
    prune: Annotated[bool, Parameter(negative="--no-prune")] = True,
    where: Where = HERE,
    json: Json = False,
) -> int:
    """Search for good settings, and score the best on fresh seeds. The same command goes on.

    Args:
        file: A run's configuration, with a [tune] table of ranges and lists.
        trials: The total number of trials.
        out: A new folder, or this tuning's from before.
        seeds: The number of fresh seeds on which the best and the given settings are compared.
        prune: Stop trials that fall behind the median of those that have finished.
    """

    def show_trial(trial: Trial) -> None:
        score = "" if trial.score is None else f" at {number(trial.score)}"
        print(
            f"{trial.name} {trial.status}{score}: {text(trial.reason) or _values(trial)}",
            file=sys.stderr,
        )

    result = marl_experiments.tune(
        file,
        out,
        trials=whole(trials, "trials"),
        seeds=whole(seeds, "seeds"),
        prune=prune,
        workers=where.worker_limit(),
        slurm=where.cluster(),
        on_trial=show_trial,
        on_end=show_end,
    )
    if json:
        found = {
            "best": attrs.asdict(result.best),
            "trials": list(map(attrs.asdict, result.trials)),
        }
        print_json(
            {"folder": out, "metric": result.metric, **found, "fresh": result.comparison.to_data()}
        )
    else:
        print(
            f"The best of {len(result.trials)} trials is {result.best.name}: {_values(result.best)}"
        )
        print("\n".join(["On fresh seeds:", "", *tables.lines(result.comparison)]))
        print(f"Configuration: {out / 'best.toml'}\nReport: {out / 'report.html'}")
    return 1 if result.comparison.left_out else 0


def _values(trial: Trial) -> str:
    return ", ".join(f"{key}={tables.setting(value)}" for key, value in trial.settings.items())


def compare(
    *folders: Path,
    metric: str | None = None,
    normalise: bool = False,
    same_task: Keys = (),
    ignore: Keys = (),
    rename: Annotated[tuple[str, ...], Parameter(metavar="OLD=NEW", show_default=False)] = (),
    csv: Path | None = None,
    latex: Path | None = None,
    plot: Path | None = None,
    panels: str | None = None,
    json: Json = False,
) -> int:
    """Group runs by what differs in their configurations, and compare their final evaluations.

    Args:
        folders: Runs, sweeps, or folders that hold them.
        metric: By default, each task's own score.
        normalise: Also pool the tasks, each scaled from its worst run to its best.
        same_task: A setting of the environment that is part of the method, such as env.regret.
        ignore: A setting to pool over, such as device.
        rename: Another name for a method, a task or a metric, in all output. Can be repeated.
        csv: A new file for the table.
        latex: A new .tex file for the table.
        plot: A new .pdf, .svg or .png figure.
        panels: The figure's panels for each task, from the default: final,steps,time.
    """
    for path, suffixes in ((csv, ()), (latex, (".tex",)), (plot, (".pdf", ".svg", ".png"))):
        if path:
            require_new(path, suffixes)
    if panels is not None and not plot:
        raise UsageError("--panels needs --plot FILE.")
    comparison = marl_experiments.compare(
        *folders,
        metric=metric,
        normalise=normalise,
        same_task=same_task,
        ignore=ignore,
        rename=rename,
    )
    if plot and comparison.tasks:
        chosen = marl_experiments.PANELS if panels is None else panels.replace(",", " ").split()
        marl_experiments.save_figure(comparison, plot, chosen)
    if latex and comparison.tasks:
        with creating(latex) as draft:
            draft.write_text(marl_experiments.latex_table(comparison), encoding="utf-8")
    if csv:
        tables.write_csv(csv, tables.comparison_rows(comparison), new=True)
    if json:
        print_json(comparison.to_data())
    else:
        written = [f"Wrote {path}" for path in (csv, latex, plot) if path and path.exists()]
        print("\n".join([*tables.lines(comparison), *written]))
    return 0 if comparison.tasks else 1


def report(
    folder: Path,
    /,
    *,
    out: Path | None = None,
    env: Keys = (),
    imports: Imports = (),
    json: Json = False,
) -> None:
    """Write one self-contained HTML page about a run or a sweep.

    Args:
        folder: A run, a sweep, a tuning, or a folder that holds them.
        out: A new file; by default, report.html in the folder is replaced.
        env: The stored environment's name again, to draw one that imports a module.
    """
    path = marl_experiments.write_report(folder, out=out, env=env, components=imports)
    print_json({"report": path}) if json else print(f"Wrote {path}")
