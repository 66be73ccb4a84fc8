"""A metric over training, summed up over seeds."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from marl_core import Array
from marl_experiments.finals import final_value
from marl_experiments.runs import Run
from marl_experiments.statistics import iqm, iqm_interval

_MOST_POINTS = 120


@frozen(kw_only=True, eq=False)
class Curve:
    """A method's learning curve over its seeds, with its confidence band."""

    label: str
    steps: Array
    seconds: Array  # the mean wall time at which the runs reached each of those
    value: Array  # the interquartile mean
    band: Array | None  # [2, points], its 95% interval


def curve_of(runs: Sequence[Run], metric: str, label: str) -> Curve | None:
    """Compute a metric's curve over the steps that all the runs cover.

    None unless they all logged the metric.
    """
    series = [
        np.array([(n["step"], n["seconds"], n[metric]) for n in run.data.metrics if metric in n]).T
        for run in runs
    ]
    if not all(one.size for one in series):
        return None
    series = [_thinned(one) for one in series]
    first, last = max(one[0, 0] for one in series), min(one[0, -1] for one in series)
    steps = np.unique(series[0][0].clip(first, max(first, last)))
    seconds, values = (
        np.column_stack([np.interp(steps, one[0], one[row]) for one in series]) for row in (1, 2)
    )
    finals = [final_value(run.data.metrics, metric) for run in runs]
    if None not in finals:
        ends = np.array(
            [(run.data.metrics[-1]["step"], run.data.metrics[-1]["seconds"]) for run in runs]
        )
        before = steps < ends[:, 0].min()
        steps = np.append(steps[before], ends[:, 0].mean())
        seconds = np.vstack([seconds[before], ends[:, 1]])
        values = np.vstack([values[before], np.array(finals, float)])
    band = iqm_interval([values]) if len(runs) > 1 else None
    return Curve(
        label=label, steps=steps, seconds=seconds.mean(axis=1), value=iqm(values), band=band
    )


def _thinned(series: Array) -> Array:
    """Means of neighbouring points, [3, points]. The two ends stay as they are."""
    if series.shape[1] <= _MOST_POINTS:
        return series
    inner = np.array_split(series[:, 1:-1], _MOST_POINTS - 2, axis=1)
    return np.column_stack([series[:, 0], *(part.mean(axis=1) for part in inner), series[:, -1]])
