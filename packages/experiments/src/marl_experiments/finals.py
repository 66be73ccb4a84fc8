"""A run's final value of a metric, which a table ranks and a curve ends at."""

from collections.abc import Mapping, Sequence

import numpy as np

Lines = Sequence[Mapping[str, float]]

LAST_SHARE = 0.1
LEAST_EPISODES = 10


def final_value(lines: Lines, metric: str) -> float | None:
    """None if the run's end has no value of it.

    A line may hold one training episode or none, so `train/…` is a mean over the last episodes.
    What is measured at evaluations must be in the last line. Anything else is its latest value.
    """
    if metric.startswith("train/"):
        return _mean_of_last_episodes(lines, metric)
    logged = [line for line in lines if metric in line]
    if not logged:
        return None
    evaluated = all("eval/length" in line for line in logged) or metric.startswith("eval/")
    return None if evaluated and logged[-1] is not lines[-1] else logged[-1][metric]


def _mean_of_last_episodes(lines: Lines, metric: str) -> float | None:
    """Those that ended in the last tenth of the steps, and earlier ones until there are ten."""
    counts = np.diff([0, *(line["episodes"] for line in lines)]).tolist()
    total = episodes = 0.0
    for line, count in zip(reversed(lines), reversed(counts), strict=True):
        if episodes >= LEAST_EPISODES and line["step"] <= (1 - LAST_SHARE) * lines[-1]["step"]:
            break
        if metric in line:
            total, episodes = total + count * line[metric], episodes + count
    return total / episodes if episodes else None
