"""The style of all charts, and learning curves in it."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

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
"""The colours that methods get in figures, in order."""
_BAND_REACH = 0.4
_DASHES = ("-", "--", "-.", ":")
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
    """A context manager, within which Matplotlib draws in the style of our figures."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def colours_of(comparison: Comparison, table: Table) -> list[str]:
    return [COLOURS[place] for place in comparison.colour_places(table)]


def line_style(colour: str) -> dict[str, Any]:
    """Return Matplotlib's options for a line of this colour.

    Each colour has its dashes, so that a line shows through another, and in grey print.
    """
    place = COLOURS.index(colour) if colour in COLOURS else 0
    return {"color": colour, "linestyle": _DASHES[place % len(_DASHES)]}


def draw_curves(
    axes: Axes, curves: Sequence[Curve | None], colours: Sequence[str], *, by_time: bool = False
) -> None:
    for curve, colour in zip(curves, colours, strict=False):
        if curve is None:
            continue
        x = curve.seconds if by_time else curve.steps
        axes.plot(
            x,
            curve.value,
            label=curve.label,
            marker="." if len(x) == 1 else "",
            **line_style(colour),
        )
        if curve.band is not None:
            axes.fill_between(
                x, curve.band[0], curve.band[1], color=colour, alpha=0.15, linewidth=0
            )
    values = np.concatenate([[], *(curve.value for curve in curves if curve)])
    if values.size and (reach := _BAND_REACH * np.ptp(values)):  # one wide band would flatten all
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, values.min() - reach), min(high, values.max() + reach))
    axes.set_xlabel("wall time, seconds" if by_time else "steps")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def curves_svg(
    curves: Sequence[Curve | None], colours: Sequence[str], *, by_time: bool = False
) -> bytes:
    """Without a legend or title, which a page sets as its own text."""
    return chart_svg(lambda axes: draw_curves(axes, curves, colours, by_time=by_time))


def chart_svg(draw: Callable[[Axes], None]) -> bytes:
    with styled(), matplotlib.rc_context({"svg.fonttype": "none"}):
        figure, file = Figure(figsize=(4, 2.5)), io.BytesIO()
        draw(figure.add_axes((0.17, 0.18, 0.79, 0.75)))
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator")))
    return file.getvalue()
