"""Charts, for papers and for the report."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from marl_core import UsageError
from marl_core.toolkit import creating
from marl_experiments.comparison import Comparison, Table
from marl_experiments.curves import Curve

# Okabe and Ito's colours, which stay apart for colour-blind readers, and two more.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#333333",
    "#8c6d31",
    "#999999",
)
_MOST_TASKS = 12
_STYLE: Any = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "marl-core",
    "text.parse_math": False,  # a user's $ is a $
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def colours_of(comparison: Comparison, table: Table) -> list[str]:
    return [COLOURS[place] for place in comparison.colour_places(table)]


def draw_curves(
    axes: Axes, curves: Sequence[Curve | None], colours: Sequence[str], *, by_time: bool = False
) -> None:
    for curve, colour in zip(curves, colours, strict=False):
        if curve is None:
            continue
        x = curve.seconds if by_time else curve.steps
        axes.plot(
            x, curve.value, color=colour, label=curve.label, marker="." if len(x) < 15 else ""
        )
        if curve.band is not None:
            axes.fill_between(
                x, curve.band[0], curve.band[1], color=colour, alpha=0.15, linewidth=0
            )
    axes.set_xlabel("wall time, seconds" if by_time else "steps")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def curves_svg(
    curves: Sequence[Curve | None], colours: Sequence[str], *, by_time: bool = False
) -> bytes:
    """Without a legend or title, which a page sets as its own text."""
    with styled(), matplotlib.rc_context({"svg.fonttype": "none"}):
        figure, file = Figure(figsize=(4, 2.5)), io.BytesIO()
        draw_curves(figure.add_axes((0.17, 0.18, 0.79, 0.75)), curves, colours, by_time=by_time)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return file.getvalue()


def save_comparison(comparison: Comparison, path: Path) -> None:
    """A row for each task: final scores, then curves against steps and against time."""
    if not 0 < len(comparison.tasks) <= _MOST_TASKS:
        raise UsageError(f"A figure shows 1 to {_MOST_TASKS} tasks with finished runs.")
    with styled(), creating(path) as draft:
        figure = Figure(figsize=(11, 3 * len(comparison.tasks)), dpi=150, layout="constrained")
        grid = figure.subplots(len(comparison.tasks), 3, squeeze=False)
        for table, (final, by_steps, by_time) in zip(comparison.tasks, grid, strict=True):
            colours, curves = colours_of(comparison, table), table.curves(len(COLOURS))
            _draw_finals(final, table, colours)
            draw_curves(by_steps, curves, colours)
            draw_curves(by_time, curves, colours, by_time=True)
            by_steps.set(title=textwrap.shorten(table.task, 80), ylabel=table.metric)
        figure.savefig(draft)


def _draw_finals(axes: Axes, table: Table, colours: Sequence[str]) -> None:
    """Each run, with the interquartile mean and its interval. It is the others' legend too."""
    rows = table.rows[: len(COLOURS)]
    for place, (row, colour) in enumerate(zip(rows, colours, strict=True)):
        if row.iqm.low is not None and row.iqm.high is not None:
            axes.barh(place, row.iqm.high - row.iqm.low, 0.5, row.iqm.low, color=colour, alpha=0.3)
        axes.plot(row.scores, [place] * len(row.scores), ".", color=colour)
        axes.plot([row.iqm.value] * 2, [place - 0.25, place + 0.25], color=colour, linewidth=2)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(rows)), [textwrap.fill(row.label, 30, max_lines=3) for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    hidden = f"; the best {len(rows)} of {len(table.rows)}" * (len(rows) < len(table.rows))
    axes.set_xlabel(f"final {table.metric}{hidden}")
