"""`tune`: run trials in rounds, and then score the best on fresh seeds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import tomli_w

import marl_experiments
from marl_core import UsageError
from marl_core.toolkit import UserClasses, read_config, replacing, whole, with_class_names, writing
from marl_experiments import launching, pool
from marl_experiments.comparison import Comparison
from marl_experiments.grid import MAX_RUNS, Planner, Point
from marl_experiments.keys import Flat, described_changes, flatten
from marl_experiments.layout import Slot
from marl_experiments.runs import Run, inspect_slot
from marl_experiments.slurm_options import Slurm
from marl_experiments.sweeping import sweep
from marl_experiments.tuning.pruning import LEAST_RIVALS, Pruner, scores_in
from marl_experiments.tuning.record import RECORD, Record, Trial, final_folder, read_record
from marl_experiments.tuning.sampling import next_round
from marl_experiments.tuning.space import read_space
from marl_experiments.tuning.verdict import GIVEN, TUNED, fresh_comparison
from marl_experiments.worker import Job, packed_classes

BEST = "best.toml"
_ROUND_ON_SLURM = 8
_FRESH = 1_000_000  # added to the seeds, of training and of evaluation; no trial's is so large


@attrs.frozen(kw_only=True)
class TuneResult:
    """A tuning's trials, its best settings, and their comparison on fresh seeds."""

    folder: Path
    trials: list[Trial]
    best: Trial
    metric: str
    comparison: Comparison  # of "given" and "tuned", on fresh seeds


def tune(
    source: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    trials: int,
    seeds: int = 5,
    prune: bool = True,
    workers: int | None = None,
    slurm: Slurm | None = None,
    components: Iterable[type] = (),
    on_trial: Callable[[Trial], None] = lambda trial: None,
    on_end: Callable[[Run, int, int], None] = lambda run, ended, total: None,
) -> TuneResult:
    """Search for the settings with the best final evaluation. The same call again goes on.

    Args:
        source: A run's TOML file with a [tune] table, or the same as a mapping.
        out: A new folder, or this tuning's from before.
        trials: The total number of trials, which may grow later.
        seeds: How many fresh seeds the best settings and the given ones are then trained on.
        prune: Stop trials that fall behind the median of those that have finished.
        workers: The number of trials in a round; by default, one for each core, or 8 on Slurm.
        slurm: Submit each round as a job array, with these settings.
        components: Classes that the file names, each as "local:" and its own name.
        on_trial: Hears of each trial that ends.
        on_end: Hears of each run on a fresh seed that ends, with how many have, and of how many.
    """
    out, own = Path(out), UserClasses()
    launching.require_place(out, workers, slurm)
    if max(whole(trials, "trials"), 2 * whole(seeds, "seeds")) > MAX_RUNS:
        raise UsageError(f"The limit is {MAX_RUNS:,} trials, and {MAX_RUNS // 2:,} seeds.")
    for cls in components:
        own.add(cls)
    base = with_class_names(
        read_config(source if isinstance(source, Mapping) else Path(source)), own.add
    )
    if "sweep" in base or "variants" in base:
        raise UsageError("A file to tune describes one run. Take out its [sweep] and [variants].")
    table, search = base.pop("tune", None), _Search(out, base, own, workers, slurm, prune)
    space = read_space(table, lambda settings: flatten(search.point(settings).resolved))
    with launching.owning(out, RECORD, "tuning") as claim:
        record = search.opened(space)
        launching.require_none_queued(out, slurm)

        def ended(trial: Trial) -> None:
            claim.require_unmoved()
            record.write(out)
            on_trial(trial)

        best = search.run(record, trials, ended)
        config = search.point(best.settings).config
        with replacing(out / BEST) as draft:
            draft.write_text(tomli_w.dumps(config), encoding="utf-8")
        given = search.given.resolved
        final = base | {
            "variants": {GIVEN: {}, TUNED: best.settings},
            "sweep": {"seed": [given["seed"] + _FRESH + index for index in range(seeds)]},
            "eval": base.get("eval", {}) | {"seed": given["eval"]["seed"] + _FRESH},
        }
        if search.point(best.settings).resolved == given:
            del final["variants"][GIVEN]
        classes = [one for one in own.trusted if not isinstance(one, str)]
        where: dict[str, Any] = {"workers": workers, "slurm": slurm, "components": classes}
        sweep(final, final_folder(out, best), reports=False, on_end=on_end, **where)
        trusted = [*own.trusted, *search.given.imports]
        marl_experiments.write_report(out, env=given["env"]["name"], components=trusted)
        comparison = fresh_comparison(out, record)
    return TuneResult(
        folder=out, trials=record.trials, best=best, metric=record.metric, comparison=comparison
    )


class _Search:
    def __init__(
        self,
        out: Path,
        base: dict[str, Any],
        own: UserClasses,
        workers: int | None,
        slurm: Slurm | None,
        prune: bool,
    ) -> None:
        self._out, self._base, self._own, self._slurm, self._prune = out, base, own, slurm, prune
        self._planner = Planner(slurm is None, own)
        self.given = self.point({})
        threads = self.given.resolved["threads"]
        self._at_once = workers or _ROUND_ON_SLURM if slurm else pool.worker_count(workers, threads)

    def point(self, settings: Flat) -> Point:
        return self._planner.point("", None, [self._base, settings])

    def opened(self, space: Flat) -> Record:
        """The earlier record, or a new one."""
        record = Record(stated=flatten(self.given.resolved) | self.given.inputs, space=space)
        if (self._out / RECORD).exists():
            new, record = record, read_record(self._out)
            old_keys, new_keys = (
                one.stated | {f"tune.{k}": v for k, v in one.space.items()} for one in (record, new)
            )
            if changes := described_changes(old_keys, new_keys):
                raise UsageError(
                    f"The tuning has changed since {self._out} was made: {changes}. Undo that, "
                    "or choose another --out. Only --trials and --seeds may grow."
                )
        record.write(self._out)
        with writing(self._out):
            (self._out / "logs").mkdir(exist_ok=True)
        return record

    def run(self, record: Record, total: int, on_trial: Callable[[Trial], None]) -> Trial:
        """Until so many trials have ended. Gives the best."""
        if not record.best:  # whatever made them all fail may have been mended
            for trial in record.trials:
                trial.status = "unfinished"
        while True:
            self._run_round(
                record, [t for t in record.trials if t.status == "unfinished"], on_trial
            )
            best, count = record.best, len(record.trials)
            if best and count >= total:
                return best
            if not best and count >= min(total, 2 * LEAST_RIVALS):
                raise UsageError(
                    f"All {count} trials failed, the last with: {record.trials[-1].reason} "
                    f"Their output is in {self._out / 'logs'}."
                )
            size = min(self._at_once, total - count)
            record.trials += next_round(record, size, self.given.resolved["seed"])
            record.write(self._out)

    def _run_round(
        self, record: Record, trials: Sequence[Trial], on_trial: Callable[[Trial], None]
    ) -> None:
        jobs, planned = [], {}
        for trial in trials:
            try:
                point = self.point(
                    trial.settings | {"seed": self.given.resolved["seed"] + trial.number}
                )
            except UsageError as error:  # its values are each fine, but not together
                trial.status, trial.reason = "failed", str(error)
                on_trial(trial)
                continue
            planned[trial.name] = trial, point
            jobs.append(
                Job(
                    slot=Slot(self._out.resolve(), trial.name),
                    config=point.config,
                    env=point.resolved["env"]["name"],
                    threads=point.resolved["threads"],
                    reports=False,
                    imports=point.imports,
                    classes=packed_classes(self._own.trusted),
                    pruning=self._pruning(record, trial, point),
                )
            )

        def ended(job: Job) -> None:
            trial, point = planned[job.slot.name]
            _note_outcome(
                record, trial, job, inspect_slot(job.slot, attrs.asdict(point), trial.name)
            )
            on_trial(trial)

        launching.run_jobs(jobs, self._at_once, self._slurm, ended)
        if stopped := [trial.name for trial in trials if trial.status == "unfinished"]:
            raise UsageError(f"{stopped[0]} was stopped before its end. The same command goes on.")

    def _pruning(self, record: Record, trial: Trial, point: Point) -> Flat | None:
        rivals = [
            t.scores for t in record.trials if t.status == "finished" and t.round < trial.round
        ]
        if not self._prune or len(rivals) < LEAST_RIVALS:
            return None
        pruner = Pruner(
            rivals=rivals,
            metric=record.metric,
            sign=record.sign,
            interval=point.resolved["eval"]["every"],
            steps=point.resolved["steps"],
        )
        return attrs.asdict(pruner)


def _note_outcome(record: Record, trial: Trial, job: Job, run: Run) -> None:
    if run.status in ("failed", "damaged"):
        trial.status, trial.reason, trial.scores = "failed", run.reason, []
    elif run.stored:
        result, lines = run.data.result, run.data.metrics
        if not record.metric:
            record.metric, record.lower_is_better = (
                result.score,
                result.score in result.lower_is_better,
            )
        trial.scores, trial.reason = scores_in(lines, record.metric), ""
        if run.status == "finished":
            trial.status = "finished"
        elif job.pruning and Pruner(**job.pruning).stops(lines):
            trial.status = "pruned"
