"""A comparison as text and as CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from marl_core.toolkit import creating, number, replacing
from marl_experiments import caveats
from marl_experiments.comparison import Comparison, Pair, Table
from marl_experiments.keys import text
from marl_experiments.statistics import Estimate


def setting(value: object) -> str:
    """A tuned value, rounded for reading."""
    return f"{value:.4g}" if isinstance(value, float) else text(value)


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "-"
    return f"{number(estimate.low)} to {number(estimate.high)}"


def heading(table: Table) -> str:
    direction = "lower" if table.lower_is_better else "higher"
    return f"final {table.metric}, {direction} is better" if table.rows else "by rank"


def evidence(pair: Pair) -> str:
    chance = pair.probability
    span = "" if chance.low is None else f" ({chance.low:.2f} to {chance.high:.2f})"
    return f"probability of improvement {chance.value:.2f}{span}, p = {pair.p_value:.2g}"


def lines(comparison: Comparison) -> Iterator[str]:
    for table in comparison.tables:
        yield f"{table.task}: {heading(table)}"
        cells = [
            (r.label, str(len(r.scores)), number(r.iqm.value), interval(r.iqm)) for r in table.rows
        ]
        cells = [("method", "runs", "IQM", "95% interval"), *cells] if cells else []
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
        for pair in table.pairs:
            yield f"  {pair.first} against {pair.second}: {pair.verdict}; {evidence(pair)}"
        yield ""
    for run in comparison.left_out:
        yield f"Left out, {run.status}: {text(run.name)}. {text(run.reason)}"
    yield from comparison.notes


def comparison_rows(comparison: Comparison) -> Iterator[Sequence[object]]:
    about = "task", "method", "metric", "lower_is_better", "runs", "iqm", "low", "high"
    yield *about, "probability_leader_is_better", "p_value", "leader_is", "left_out", "cut_off"
    for table in comparison.tables:
        for row in table.rows:
            names = table.rows[0].label, row.label
            pair = next((pair for pair in table.pairs if (pair.first, pair.second) == names), None)
            versus = (pair.probability.value, pair.p_value, pair.verdict) if pair else [None] * 3
            what = table.task, row.label, table.metric, table.lower_is_better, len(row.scores)
            cut_off = sum(map(caveats.cut_off, row.group.runs)) if row.group else None
            yield *what, row.iqm.value, row.iqm.low, row.iqm.high, *versus, None, cut_off
    for run in comparison.left_out:
        yield None, run.name, *[None] * 9, run.status, None


def write_csv(path: Path, rows: Iterable[Sequence[object]], *, new: bool = False) -> None:
    """Write rows to a CSV file.

    Text that a spreadsheet would take for a formula gets an apostrophe in front.

    If the file must be `new`, one that exists is never replaced.
    """

    def harmless(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    with (
        (creating if new else replacing)(path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        csv.writer(file).writerows(map(harmless, row) for row in rows)
