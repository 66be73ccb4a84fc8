"""A comparison as a LaTeX table."""

from pylatexenc.latexencode import unicode_to_latex

from marl_experiments.comparison import Comparison, Row, Table
from marl_experiments.tables import number


def latex_table(comparison: Comparison) -> str:
    """A `table` for the package booktabs, with a row for each method and a column for each task."""
    tables = [table for table in comparison.tables if table.rows]
    metrics = (
        rf"{_text(table.metric)} $\{'down' if table.lower_is_better else 'up'}arrow$"
        for table in tables
    )
    body = [
        [_text(label), *(_cell(table, label) for table in tables)] for label in comparison.methods
    ]
    head = [["", *(_text(table.task) for table in tables)], ["Method", *metrics]]
    caption = (
        r"Interquartile mean of the final evaluation, with its 95\% interval and the number of "
        r"runs. A bold score is better than every other, each by a rank-sum test at 5\%."
    )
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(f"% {' '.join(note.split())}" for note in comparison.notes),
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{l{'c' * len(tables)}}}",
        r"\toprule",
        *(" & ".join(cells) + r" \\" for cells in head),
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in body),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(words: str) -> str:
    """In braces, or the line break before it would take a leading [ or * for its own."""
    escaped: str = unicode_to_latex(words, unknown_char_warning=False)
    return "{" + escaped.replace("|", r"\textbar{}").replace("--", "-{}-") + "}"


def _cell(table: Table, label: str) -> str:
    row = next((row for row in table.rows if row.label == label), None)
    if row is None:
        return "--"
    value, low, high = row.iqm.value, row.iqm.low, row.iqm.high
    score = rf"\mathbf{{{_number(value)}}}" if _beats_all(table, row) else _number(value)
    interval = "" if low is None or high is None else rf"[{_number(low)}, {_number(high)}]\ "
    return rf"${score}$ {{\scriptsize ${interval}({len(row.scores)})$}}"


def _beats_all(table: Table, row: Row) -> bool:
    wins = sum(pair.first == row.label and pair.verdict == "better" for pair in table.pairs)
    return 0 < wins == len(table.rows) - 1


def _number(value: float) -> str:
    digits, _, exponent = number(value).replace(",", "{,}").partition("e")
    return rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits
