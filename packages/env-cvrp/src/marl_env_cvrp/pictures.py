"""Routes, and regretted moves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from marl_core import Array
from marl_env_cvrp.checking import tour_cost
from marl_env_cvrp.construction import Construction
from marl_env_cvrp.instances import Instance, Routes

_MOST_NUMBERED = 120
_COLOURS = [colormaps["tab10"](index) for index in (0, 1, 2, 4, 5, 6, 8, 9)]  # red is regret's


def solutions_figure(solutions: Sequence[tuple[Instance, Routes]]) -> Figure:
    columns = math.ceil(math.sqrt(len(solutions)))
    rows = math.ceil(len(solutions) / columns)
    figure = Figure(figsize=(5 * columns, 5.2 * rows), dpi=120, layout="constrained")
    for place, (instance, routes) in enumerate(solutions, 1):
        cost = tour_cost(instance, routes)
        length = f"{cost:.0f}" if cost >= 1e4 else f"{cost:.5g}"
        unit = f" {instance.unit}" if instance.unit else ""
        title = f"{instance.name[:40]}: {len(routes)} routes, cost {length}{unit}"
        axes = figure.add_subplot(rows, columns, place)
        _draw_routes(axes, instance, routes, title)
        _number(axes, instance, routes)
    return figure


def episode_picture(work: Construction, copy: int) -> Array:
    """[height, width, 3]: the first rollout as it grows, and at the end the best one."""
    running = work.tours.active[copy].any()
    row = 0 if running else work.best(copy)
    instance, (routes, erased) = work.instances[copy], work.replay(copy, row)
    figure = Figure(figsize=(4.8, 4.8), dpi=100)
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.9))
    title = f"{'First' if running else 'Best'} rollout: cost {work.tours.cost[copy, row]:.5g}"
    title += f", {len(erased)} regretted" * bool(erased)
    _draw_routes(axes, instance, routes, title, still_out=bool(work.tours.at[copy, row]))
    assert instance.coordinates is not None
    for move in erased:
        points = instance.coordinates[list(move)].T
        axes.plot(*points, "x--", color="tab:red", linewidth=1, markersize=8, markevery=[1])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]


def _number(axes: Axes, instance: Instance, routes: Routes) -> None:
    """Each route at its farthest stop and, where there is room, each stop by its position."""
    points = instance.coordinates
    assert points is not None
    for number, route in enumerate(routes if len(routes) <= _MOST_NUMBERED else ()):
        colour, places = _COLOURS[number % len(_COLOURS)], points[route]
        farthest = places[np.linalg.norm(places - points[0], axis=1).argmax()]
        box = {"boxstyle": "round,pad=0.2", "facecolor": colour, "linewidth": 0}
        offset: dict[str, Any] = {"textcoords": "offset points", "fontsize": 7}
        axes.annotate(str(number + 1), farthest, (-12, -11), color="white", bbox=box, **offset)
        for position, place in enumerate(places if len(points) <= _MOST_NUMBERED else (), 1):
            axes.annotate(str(position), place, (3, 3), color=colour, **offset)


def _draw_routes(
    axes: Axes, instance: Instance, routes: Routes, title: str, still_out: bool = False
) -> None:
    """Legs from and to the depot are faint, so that they don't hide the rest."""
    points = instance.coordinates
    assert points is not None
    for number, route in enumerate(routes):
        colour = _COLOURS[number % len(_COLOURS)]
        home = [] if still_out and number == len(routes) - 1 else [0]
        axes.plot(*points[[0, *route, *home]].T, color=colour, linewidth=0.7, alpha=0.4)
        axes.plot(*points[route].T, color=colour, linewidth=1.5)
    sizes = (0.3 + instance.demands[1:] / max(instance.demands.max(), 1)) * 150 / len(points) ** 0.6
    axes.scatter(points[1:, 0], points[1:, 1], s=sizes, color="0.2", linewidths=0, zorder=3)
    axes.plot(*points[0], "ks", markersize=8)
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
