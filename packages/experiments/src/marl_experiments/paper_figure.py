"""A comparison as a figure for a paper."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from marl_core import UsageError
from marl_core.toolkit import creating, suggestion
from marl_experiments.comparison import MOST_DRAWN, Comparison, Table
from marl_experiments.figures import COLOURS, colours_of, draw_curves, line_style, styled

PANELS = ("final", "steps", "time")
"""The kinds of panel that `save_figure` can draw."""
_MOST_TASKS = 12
_PANEL_INCHES = {1: (3.4, 2.3), 2: (3.4, 2.3), 3: (2.33, 2.0)}  # one column's width, or two
_LINE_INCHES, _LETTERS_AN_INCH = 0.17, 17


def save_figure(comparison: Comparison, path: str | Path, panels: Sequence[str] = PANELS) -> None:
    """Draw a comparison into a new .pdf, .svg or .png file.

    Each task gets the `panels` named: "final" scores, and curves against "steps" or wall "time".
    A normalised comparison also gets one of the pooled scores.
    """
    require_panels(panels)
    if not 0 < len(comparison.tasks) <= _MOST_TASKS:
        raise UsageError(f"A figure shows 1 to {_MOST_TASKS} tasks with finished runs.")
    cells = [(table, panel) for table in comparison.tasks for panel in panels]
    if comparison.overall and comparison.overall.rows:
        cells.append((comparison.overall, "final"))
    columns = len(panels) if len(panels) > 1 else 2 if len(cells) == 4 else min(len(cells), 3)
    rows, (width, height) = math.ceil(len(cells) / columns), _PANEL_INCHES[columns]
    letters = int(_LETTERS_AN_INCH * width * columns)
    legend = _legend(comparison)
    widest = max(map(len, legend), default=0) + 8
    abreast = max(min(letters // widest, len(legend)), 1)
    note = textwrap.wrap(_explanation(comparison, {panel for _, panel in cells}), letters)
    margin = _LINE_INCHES * (math.ceil(len(legend) / abreast) + len(note) + 1)
    with styled(), matplotlib.rc_context({"font.size": 8}), creating(Path(path)) as draft:
        size = width * columns, height * rows + margin
        figure = Figure(figsize=size, dpi=300, layout="constrained")
        for place, (table, panel) in enumerate(cells):
            axes = figure.add_subplot(rows, columns, place + 1)
            _draw_panel(axes, table, panel, colours_of(comparison, table), named=not legend)
            axes.set_title(textwrap.fill(table.task, letters // columns - 8, max_lines=2), size=8)
        if legend:
            handles = [Line2D([], [], **line_style(colour)) for colour in legend.values()]
            labels = [textwrap.fill(label, letters - 8) for label in legend]
            figure.legend(handles, labels, loc="outside upper center", ncols=abreast)
        figure.supxlabel("\n".join(note), size=7, color="0.3")
        figure.savefig(draft)


def require_panels(panels: Sequence[str]) -> None:
    for panel in panels:
        if panel not in PANELS:
            raise UsageError(f"There is no panel '{panel}'. {suggestion(panel, PANELS)}")
    if not panels or len(set(panels)) < len(panels):
        raise UsageError(f"Name each panel once, from: {', '.join(PANELS)}.")


def _legend(comparison: Comparison) -> dict[str, str]:
    """Each method's colour. It is empty where there are too many to keep one on all the tasks."""
    labels = comparison.methods
    return dict(zip(labels, COLOURS, strict=False)) if len(labels) <= MOST_DRAWN else {}


def _explanation(comparison: Comparison, panels: set[str]) -> str:
    counts = sorted({len(row.scores) for table in comparison.tasks for row in table.rows})
    if counts == [1]:
        return "Each method has one run, so there are no intervals."
    runs = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])
    dots = " Dots are single runs." * ("final" in panels)
    dots += " ↓ means that lower is better." * any(t.lower_is_better for t in comparison.tasks)
    return (
        f"Lines are interquartile means of {runs} runs a task, and bands their 95% intervals.{dots}"
    )


def _draw_panel(axes: Axes, table: Table, panel: str, colours: list[str], named: bool) -> None:
    """If `named`, the panel must itself say which method is which."""
    metric = table.metric + " ↓" * table.lower_is_better
    if panel != "final":
        draw_curves(axes, table.curves(MOST_DRAWN), colours, by_time=panel == "time")
        axes.set_ylabel(metric)
        if named:
            axes.legend(fontsize=5)
        return
    drawn = sorted(zip(table.rows, colours, strict=False), key=lambda pair: COLOURS.index(pair[1]))
    rows = [row for row, _ in drawn]  # in the legend's order
    for place, (row, colour) in enumerate(drawn):
        if row.iqm.low is not None and row.iqm.high is not None:
            axes.barh(place, row.iqm.high - row.iqm.low, 0.5, row.iqm.low, color=colour, alpha=0.3)
        axes.plot(row.scores, [place] * len(row.scores), ".", color=colour)
        axes.plot([row.iqm.value] * 2, [place - 0.25, place + 0.25], color=colour, linewidth=2)
    axes.use_sticky_edges = False
    labels = [textwrap.fill(row.label, 18, max_lines=2, placeholder="…") for row in rows]
    axes.set_yticks(range(len(rows)), labels, size=7 if max(map(len, labels)) < 12 else 5.5)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    hidden = f"; the best {len(rows)} of {len(table.rows)}" * (len(rows) < len(table.rows))
    axes.set_xlabel(f"final {metric}{hidden}")
