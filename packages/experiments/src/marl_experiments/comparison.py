"""`compare`: which method is better, and whether the runs can tell."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from attrs import frozen

from marl_core import Array, UsageError
from marl_core.toolkit import list_charts, suggestion
from marl_experiments import caveats, statistics
from marl_experiments.curves import Curve, curve_of
from marl_experiments.finals import final_value
from marl_experiments.grouping import Group, group_runs
from marl_experiments.labels import Names, lead_of, new_names, renamed
from marl_experiments.runs import Run, find_runs
from marl_experiments.statistics import Estimate, Strata

_MOST_FOR_ALL_PAIRS = 5
MOST_DRAWN = 9


@frozen(kw_only=True, eq=False)
class Row:
    label: str
    scores: Array
    iqm: Estimate
    group: Group | None  # None where tasks are pooled


@frozen(kw_only=True)
class Pair:
    first: str
    second: str
    probability: Estimate  # that a run of the first is better than one of the second
    p_value: float
    verdict: str


@frozen(kw_only=True, eq=False)
class Table:
    task: str
    metric: str
    lower_is_better: bool
    rows: list[Row]  # the best first
    pairs: list[Pair]
    logged_as: str = ""  # the metric's name in `metrics.jsonl`

    def curve(self, row: Row) -> Curve | None:
        return curve_of(row.group.runs, self.logged_as, row.label) if row.group else None

    def curves(self, most: int) -> list[Curve | None]:
        return list(map(self.curve, self.rows[:most]))


@frozen(kw_only=True, eq=False)
class Comparison:
    """The result of `compare`: a table of methods for each task, and notes."""

    tasks: list[Table]
    overall: Table | None  # of the methods that ran on every task; it has rows if normalised
    left_out: list[Run]
    notes: list[str]

    @property
    def tables(self) -> list[Table]:
        return [*self.tasks, *filter(None, [self.overall])]

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(row.label for task in self.tasks for row in task.rows))

    def colour_places(self, table: Table) -> list[int]:
        """For each row. While there are few methods, each keeps one colour on all the tasks."""
        labels = self.methods
        if len(labels) > MOST_DRAWN:
            return list(range(min(len(table.rows), MOST_DRAWN)))
        return [labels.index(row.label) for row in table.rows]

    def to_data(self) -> dict[str, Any]:
        return {
            "tasks": list(map(_table_data, self.tasks)),
            "overall": self.overall and _table_data(self.overall),
            "left_out": [run.listing() for run in self.left_out],
            "notes": self.notes,
        }


def compare(
    *folders: str | Path,
    metric: str | None = None,
    normalise: bool = False,
    same_task: Collection[str] = (),
    ignore: Collection[str] = (),
    rename: Names = (),
) -> Comparison:
    """Group the finished runs under the folders, and compare their final evaluations.

    Args:
        folders: Runs, sweeps, or folders that hold them.
        metric: By default, each task's own score.
        normalise: Also pool the tasks, each scaled from its worst run, 0, to its best, 1.
        same_task: Settings of the environment that are part of a method, not of the task.
        ignore: Settings to pool over.
        rename: New names for methods, tasks or metrics, by their labels.
    """
    if not folders:
        raise UsageError("Name at least one run or sweep folder.")
    return compare_runs(find_runs(folders), metric, normalise, same_task, ignore, rename)


def compare_runs(
    runs: Sequence[Run],
    metric: str | None = None,
    normalise: bool = False,
    same_task: Collection[str] = (),
    ignore: Collection[str] = (),
    rename: Names = (),
) -> Comparison:
    finished = [run for run in runs if run.status == "finished"]
    groups, repeats = group_runs(finished, same_task, ignore)
    by_task: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_task[group.task].append(group)
    tasks = [_task_table(task, members, metric) for task, members in by_task.items()]
    tasks = _renamed(tasks, rename)
    return Comparison(
        tasks=tasks,
        overall=_overall(tasks, normalise) if len(tasks) > 1 else None,
        left_out=[*(run for run in runs if run.status != "finished"), *repeats],
        notes=list(_notes(tasks, normalise)),
    )


def _renamed(tasks: list[Table], rename: Names) -> list[Table]:
    methods, titles = {row.label for t in tasks for row in t.rows}, {t.task for t in tasks}
    known = {*methods, *titles, *map(lead_of, methods | titles), *(t.metric for t in tasks)}
    new = partial(renamed, names=new_names(rename, known))
    if any(len(set(map(new, labels))) < len(labels) for labels in (methods, titles)):
        raise UsageError("--rename would give two methods, or two tasks, one name.")
    return [
        attrs.evolve(
            table,
            task=new(table.task),
            metric=new(table.metric),
            rows=[attrs.evolve(row, label=new(row.label)) for row in table.rows],
            pairs=[attrs.evolve(p, first=new(p.first), second=new(p.second)) for p in table.pairs],
        )
        for table in tasks
    ]


def _task_table(task: str, groups: list[Group], metric: str | None) -> Table:
    results = [run.data.result for group in groups for run in group.runs]
    result = results[0]
    # Runs of one task may differ in their score where only some have seen it report success.
    score = result.score if all(other.score == result.score for other in results) else "return"
    metric = (metric or score).removeprefix("eval/")
    key = f"eval/{metric}" if any(metric in other.evaluation for other in results) else metric
    lower = metric.removeprefix("train/") in (*result.lower_is_better, "seconds")
    patterns = ["loss/*", *(chart.metrics for chart in list_charts() if chart.lower_is_better)]
    sign, rows = -1 if lower or any(fnmatchcase(metric, p) for p in patterns) else 1, []
    reported = any(key in line for g in groups for run in g.runs for line in run.data.metrics)
    for group in groups:
        scores = np.array([_final(run, key, reported) for run in group.runs], float)
        estimate = statistics.iqm_estimate([scores])
        rows.append(Row(label=group.label, scores=scores, iqm=estimate, group=group))
    rows.sort(key=lambda row: -sign * row.iqm.value)
    pairs = _pairs([(row.label, [sign * row.scores]) for row in rows])
    return Table(
        task=task, metric=metric, lower_is_better=sign < 0, rows=rows, pairs=pairs, logged_as=key
    )


def _final(run: Run, key: str, reported: bool) -> float:
    """`reported` says that some run of the task has a value of it."""
    value, metric = final_value(run.data.metrics, key), key.removeprefix("eval/")
    optional = metric.removeprefix("train/") in run.data.result.optional_metrics
    if value is None and optional and reported:
        return 0.0
    if value is None:
        names = {name.removeprefix("eval/") for line in run.data.metrics for name in line}
        hint = suggestion(metric, names - {metric})
        if key.startswith("train/") and not run.data.metrics[-1]["episodes"]:
            hint = "None of its training episodes ended."
        raise UsageError(f"{run.name} has no final value of '{metric}'. {hint}")
    return value


def _overall(tasks: list[Table], normalise: bool) -> Table | None:
    scaled: dict[str, list[Array]] = defaultdict(list)
    for table in tasks:
        sign = -1 if table.lower_is_better else 1
        every = sign * np.concatenate([row.scores for row in table.rows])
        for row in table.rows:
            scaled[row.label].append((sign * row.scores - every.min()) / (np.ptp(every) or 1))
    samples = {label: strata for label, strata in scaled.items() if len(strata) == len(tasks)}
    if len(samples) < 2:
        return None
    rows = [
        Row(label=label, scores=np.concatenate(s), iqm=statistics.iqm_estimate(s), group=None)
        for label, s in samples.items()
    ]
    rows.sort(key=lambda row: -row.iqm.value)
    return Table(
        task=f"All {len(tasks)} tasks",
        metric="normalised score",
        lower_is_better=False,
        rows=rows if normalise else [],
        pairs=_pairs([(row.label, samples[row.label]) for row in rows]),
    )


def _pairs(ranked: list[tuple[str, Strata]]) -> list[Pair]:
    """Every pair of a few, or the leader against each of many. Higher scores are better."""
    couples = list(itertools.combinations(ranked, 2))
    pairs = []
    for (first, a), (second, b) in couples[
        : None if len(ranked) <= _MOST_FOR_ALL_PAIRS else len(ranked) - 1
    ]:
        probability, p_value = statistics.improvement_estimate(a, b), statistics.p_value(a, b)
        if not statistics.can_tell(a, b):
            verdict = "too few seeds to tell"
        elif p_value > statistics.LEVEL or statistics.leads(a, b) != (probability.value > 0.5):
            verdict = "no clear difference"
        else:
            verdict = "better" if probability.value > 0.5 else "worse"
        pairs.append(
            Pair(
                first=first,
                second=second,
                probability=probability,
                p_value=p_value,
                verdict=verdict,
            )
        )
    return pairs


def _notes(tasks: list[Table], normalised: bool) -> Iterable[str]:
    rows, pairs = ([x for t in tasks for x in getattr(t, part)] for part in ("rows", "pairs"))
    if any(pair.verdict.startswith("too few") for pair in pairs):
        yield "To tell two methods apart on one task takes four seeds of each, or three and five."
    yield from caveats.of_runs([run for row in rows for run in row.group.runs])
    if any(table.logged_as.startswith("train/") for table in tasks):
        yield (
            "A training metric is the mean over the episodes of the last tenth of a run, "
            "and over at least ten where it has so many."
        )
    if any(
        len(
            {run.settings.get("steps") for row in table.rows if row.group for run in row.group.runs}
        )
        > 1
        for table in tasks
    ):
        yield "The methods trained for different numbers of steps."
    if len(pairs) > 1:
        yield "Each pair is tested alone, at 5%. Among many pairs, some will differ by chance."
    if len(tasks) > 1 and not normalised:
        yield (
            "Raw scores of different tasks are not pooled. --normalise pools scaled ones, and "
            "--same-task KEY counts a setting of the environment as part of the method."
        )
    labels = [{row.label for row in table.rows} for table in tasks]
    if labels and (missing := sorted(set.union(*labels) - set.intersection(*labels))):
        yield f"Not compared across tasks, as they didn't run on all: {'; '.join(missing)}."


def _table_data(table: Table) -> dict[str, Any]:
    def row_data(row: Row) -> dict[str, Any]:
        curve, runs = table.curve(row), row.group.runs if row.group else []
        return {
            "label": row.label,
            "settings": row.group.settings if row.group else {},
            "runs": [run.name for run in runs],
            "seeds": [run.settings["seed"] for run in runs],
            "scores": row.scores.tolist(),
            "cut_off": list(map(caveats.cut_off, runs)),
            "iqm": row.iqm.value,
            "interval": None if row.iqm.low is None else [row.iqm.low, row.iqm.high],
            "curve": curve
            and {
                "steps": curve.steps.tolist(),
                "seconds": curve.seconds.tolist(),
                "iqm": curve.value.tolist(),
                "interval": None if curve.band is None else curve.band.T.tolist(),
            },
        }

    return {
        "task": table.task,
        "metric": table.metric,
        "lower_is_better": table.lower_is_better,
        "groups": list(map(row_data, table.rows)),
        "pairs": list(map(attrs.asdict, table.pairs)),
    }
