"""The charts of a tuning's report."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from marl_experiments.charts import Drawn
from marl_experiments.figures import COLOURS, chart_svg
from marl_experiments.keys import text
from marl_experiments.tuning.record import Record

_KINDS = {"finished": (COLOURS[0], "o"), "pruned": (COLOURS[-1], "x")}


def trial_charts(record: Record) -> Iterator[Drawn]:
    """Each trial's last score, against its number and against each setting."""
    trials = record.trials
    yield _scatter(record, "Score by trial", [trial.number for trial in trials])
    for key, entry in record.space.items():
        values = [trial.parameters[key] for trial in trials]
        if isinstance(entry, list):
            yield _scatter(record, key, values, ticks=list(map(text, entry)))
        else:
            yield _scatter(record, key, values, log=entry.get("log", False))


def _scatter(
    record: Record, title: str, xs: Sequence[float], ticks: Sequence[str] = (), log: bool = False
) -> Drawn:
    def draw(axes: Axes) -> None:
        for status, (colour, marker) in _KINDS.items():
            pairs = zip(xs, record.trials, strict=True)
            points = [(x, trial.score) for x, trial in pairs if trial.status == status]
            axes.plot(*zip(*points, strict=True), marker=marker, color=colour, linestyle="")
        axes.set_ylabel(record.metric)
        if log:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("")
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks)

    legend = [(status, colour) for status, (colour, _) in _KINDS.items()]
    return Drawn(title=title, note="", svg=chart_svg(draw), legend=legend)
