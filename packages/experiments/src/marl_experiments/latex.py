"""A comparison as a LaTeX table."""

import math
from collections.abc import Iterator

from pylatexenc.latexencode import unicode_to_latex

from marl_experiments.comparison import Comparison, Row, Table


def latex_table(comparison: Comparison) -> str:
    """Format a comparison as a LaTeX table for booktabs, with a block of rows for each task."""
    caption = (
        r"Interquartile mean of the final evaluation, with its 95\% interval. "
        r"A bold score is better than every other, each by a rank-sum test at 5\%."
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(f"% {' '.join(note.split())}" for note in comparison.notes),
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        r"\begin{tabular}{lrcr}",
        r"\toprule",
        r"Method & IQM & 95\% interval & Runs \\",
        *(line for table in comparison.tables if table.rows for line in _block(table)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(words: str) -> str:
    """In braces, or the line break before it would take a leading [ or * for its own."""
    escaped: str = unicode_to_latex(words, unknown_char_warning=False)
    return "{" + escaped.replace("|", r"\textbar{}").replace("--", "-{}-") + "}"


def _block(table: Table) -> Iterator[str]:
    """Its numbers have the same decimals, enough for four digits of the largest score."""
    largest = max(abs(row.iqm.value) for row in table.rows)
    decimals = max(3 - math.floor(math.log10(largest or 1)), 0)

    def number(value: float) -> str:
        return f"{value:z,.{decimals}f}".replace(",", "{,}")

    arrow = r"$\downarrow$" if table.lower_is_better else r"$\uparrow$"
    title = f"{_text(table.task)}: {_text(table.metric)} {arrow}"
    yield rf"\midrule \multicolumn{{4}}{{l}}{{\emph{{{title}}}}} \\"
    for row in table.rows:
        score, low, high = number(row.iqm.value), row.iqm.low, row.iqm.high
        score = rf"\mathbf{{{score}}}" if _beats_all(table, row) else score
        interval = "--" if low is None or high is None else f"$[{number(low)}, {number(high)}]$"
        yield rf"{_text(row.label)} & ${score}$ & {interval} & {len(row.scores)} \\"


def _beats_all(table: Table, row: Row) -> bool:
    wins = sum(pair.first == row.label and pair.verdict == "better" for pair in table.pairs)
    return 0 < wins == len(table.rows) - 1
