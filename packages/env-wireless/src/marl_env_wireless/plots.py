"""Drawing one of the study's figures."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from marl_core.toolkit import replacing
from marl_env_wireless.panels import Panel, Points
from marl_env_wireless.scenarios import CONSTANT, HEURISTICS, LEARNERS, ORACLE, UNORDERED
from marl_experiments import COLOURS, styled

_COLOUR = dict(zip([*LEARNERS, UNORDERED], [*COLOURS[:6], COLOURS[7], "#7b3294"], strict=True))
_MARKER = dict(zip([*LEARNERS, UNORDERED], "osD^vPX*", strict=True))
_DASHES = {CONSTANT: "--", ORACLE: "-"}


def save(panel: Panel, footnote: str, *paths: Path) -> None:
    with styled():
        figure = Figure(figsize=(6.2, 3.9), layout="constrained")
        axes = figure.add_subplot()
        for method, points in panel.series.items():
            if points:
                _draw(axes, panel, method, points)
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


def _draw(axes: Axes, panel: Panel, method: str, points: Points) -> None:
    x, value = [x for x, _ in points], np.array([estimate.value for _, estimate in points])
    ends = np.array(
        [(e.value,) * 2 if e.low is None else (e.low, e.high) for _, e in points], float
    ).T
    colour, marker = _COLOUR.get(method, "0.2"), _MARKER.get(method, "|")
    if panel.kind == "rows":
        axes.errorbar(
            value, x, xerr=np.abs(ends - value), fmt=marker, color=colour, capsize=3, markersize=5
        )
        axes.annotate(
            f"{value[0]:.3f}", (1.01, x[0]), xycoords=("axes fraction", "data"), va="center"
        )
    elif method in HEURISTICS:
        axes.plot(x, value, _DASHES.get(method, ":"), color=colour, linewidth=1, label=method)
    elif panel.kind == "curves":
        axes.plot(x, value, color=colour, label=method)
        axes.fill_between(x, ends[0], ends[1], color=colour, alpha=0.15, linewidth=0)
    else:
        style = {"color": colour, "markersize": 4, "linewidth": 1, "capsize": 2, "label": method}
        axes.errorbar(x, value, np.abs(ends - value), fmt=f"-{marker}", **style)  # type: ignore[arg-type]
