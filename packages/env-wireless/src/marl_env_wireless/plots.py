"""Drawing one of the study's figures."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from marl_core.toolkit import replacing
from marl_env_wireless.panels import Panel, Points
from marl_env_wireless.scenarios import CONSTANT, HEURISTICS, ORACLE
from marl_experiments import COLOURS, styled

_COLOURS = (*COLOURS[:6], COLOURS[7], "#7b3294", "#b2182b", "#1b7837", "#542788")
_MARKERS, _LINES = "osD^vPX*<>h", ("-", "--", "-.", ":")
_REFERENCES = {CONSTANT: ("--", 1.4), ORACLE: ("-", 0.7)}  # where they coincide, the thin one shows
_DODGE = 0.4  # the share of a step along x over which the methods are spread


def save(panel: Panel, footnote: str, learners: Sequence[str], *paths: Path) -> None:
    """Each of the `learners` has one style in all the figures."""
    with styled():
        figure = Figure(figsize=(6.2, 3.9), layout="constrained")
        axes = figure.add_subplot()
        for method, points in panel.series.items():
            if points:
                _draw(axes, panel, method, points, learners)
        if panel.kind == "rows":
            axes.invert_yaxis()
            axes.set_xlabel(panel.y)
        else:
            axes.set(xlabel=panel.x, ylabel=panel.y)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
        axes.set_title(panel.title, loc="left", fontweight="bold")
        figure.supxlabel(
            textwrap.fill(f"{panel.origin} {footnote}", 105), fontsize=7.5, x=0.01, ha="left"
        )
        for path in paths:
            with replacing(path) as draft:
                figure.savefig(draft)


def _draw(axes: Axes, panel: Panel, method: str, points: Points, learners: Sequence[str]) -> None:
    x, value = [x for x, _ in points], np.array([estimate.value for _, estimate in points])
    ends = np.array(
        [(e.value,) * 2 if e.low is None else (e.low, e.high) for _, e in points], float
    ).T
    place = learners.index(method) if method in learners else 0
    colour, marker, line = (one[place % len(one)] for one in (_COLOURS, _MARKERS, _LINES))
    if method in HEURISTICS:
        colour, marker = "0.2", "|"
    if panel.kind == "rows":
        axes.errorbar(
            value, x, xerr=np.abs(ends - value), fmt=marker, color=colour, capsize=3, markersize=5
        )
        axes.annotate(
            f"{value[0]:.3f}", (1.01, x[0]), xycoords=("axes fraction", "data"), va="center"
        )
    elif method in HEURISTICS:
        line, width = _REFERENCES.get(method, (":", 1))
        axes.plot(x, value, line, color=colour, linewidth=width, label=method, zorder=1)
    elif panel.kind == "curves":
        axes.plot(x, value, line, color=colour, label=method)
        axes.fill_between(x, ends[0], ends[1], color=colour, alpha=0.15, linewidth=0)
    else:
        style = {"color": colour, "markersize": 4, "linewidth": 1, "capsize": 2, "label": method}
        shown = [one for one in learners if one in panel.series]
        if panel.dodged and len(x) > 1:
            step = np.diff(np.array(x, float)).min() * _DODGE / len(shown)
            x = list(np.array(x, float) + step * (shown.index(method) - (len(shown) - 1) / 2))
        axes.errorbar(x, value, np.abs(ends - value), fmt=f"{line}{marker}", **style)  # type: ignore[arg-type]
