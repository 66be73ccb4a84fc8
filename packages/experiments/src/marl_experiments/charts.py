"""Which charts a report has."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from attrs import frozen

from marl_core import Chart
from marl_core.toolkit import list_charts
from marl_experiments.curves import Curve, curve_of
from marl_experiments.figures import COLOURS, curves_svg
from marl_experiments.runs import Run

Series = Sequence[tuple[str, Sequence[Run], str]]
"""Each method's label, runs and colour."""

_MOST_OTHERS = 12
_MOST_FOR_A_PATTERN = 24
_BOOKKEEPING = ("step", "seconds", "episodes")


@frozen(kw_only=True)
class Drawn:
    title: str
    note: str
    svg: bytes
    legend: list[tuple[str, str]]  # labels and colours


def _drawn(
    title: str,
    note: str,
    curves: Sequence[Curve | None],
    colours: Sequence[str],
    by_time: bool = False,
) -> list[Drawn]:
    if not any(curves):
        return []
    pairs = zip(curves, colours, strict=False)
    legend = [(curve.label, colour) for curve, colour in pairs if curve and curve.label]
    svg = curves_svg(curves, colours, by_time=by_time)
    return [Drawn(title=title, note=note, svg=svg, legend=legend)]


def _by_method(series: Series, metric: str) -> tuple[list[Curve | None], list[str]]:
    curves = [curve_of(runs, metric, label) for label, runs, _ in series]
    return curves, [colour for *_, colour in series]


def learning(series: Series, score: str) -> list[Drawn]:
    evaluated = _by_method(series, f"eval/{score}")
    return [
        *_drawn(f"Evaluated {score}", "", *evaluated),
        *_drawn("The same, against wall time", "", *evaluated, by_time=True),
        *_drawn(f"Training {score}", "With exploration.", *_by_method(series, f"train/{score}")),
        *(
            chart
            for name in _own_metrics(series, score)
            for chart in _drawn(f"Evaluated {name}", "", *_by_method(series, f"eval/{name}"))
        ),
    ]


def _own_metrics(series: Series, score: str) -> list[str]:
    """Those that the user asked for in `env.metrics`."""
    keys = dict.fromkeys(
        k for _, runs, _ in series for k in runs[0].settings.get("env.metrics", ())
    )
    return [name for key in keys for name in (key, f"{key}/sum") if name != score]


def diagnostics(series: Series, score: str) -> tuple[list[Drawn], list[Drawn]]:
    """Those that plugins ask for; and some of the remaining metrics."""
    logged = dict.fromkeys(
        name for _, runs, _ in series for line in runs[0].data.metrics for name in line
    )
    shown = [f"train/{score}", *(f"eval/{name}" for name in (score, *_own_metrics(series, score)))]
    unused = [name for name in logged if name not in (*_BOOKKEEPING, *shown)]
    asked: list[Drawn] = []
    for chart in list_charts():
        names = [name for name in unused if fnmatchcase(name, chart.metrics)]
        names.sort(key=lambda name: (len(name), name))
        unused = [name for name in unused if name not in names]
        asked += _asked(chart, names[:_MOST_FOR_A_PATTERN], series)
    unused.sort(key=lambda name: (name.startswith("train/"), name.startswith("eval/"), name))
    others = [_drawn(name, "", *_by_method(series, name)) for name in unused[:_MOST_OTHERS]]
    return asked, [chart for charts in others for chart in charts]


def _asked(chart: Chart, names: list[str], series: Series) -> Iterator[Drawn]:
    """One metric has a line for each method. Several have a chart for each."""
    if len(names) == 1:
        yield from _drawn(chart.title, chart.note, *_by_method(series, names[0]))
        return
    for label, runs, _ in series:
        title = f"{chart.title}: {label}" if label else chart.title
        curves = [curve_of(runs, name, name.rpartition("/")[2]) for name in names]
        for first in range(0, len(curves), len(COLOURS)):
            yield from _drawn(title, chart.note, curves[first : first + len(COLOURS)], COLOURS)
