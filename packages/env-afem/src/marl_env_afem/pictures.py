"""Pictures of meshes, solutions, errors and error curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from marl_core import Array
from marl_env_afem.episode import Episode
from marl_env_afem.error.peaks import Peak
from marl_env_afem.mesh.views import View, flat_view, surface_view
from marl_env_afem.pde.elasticity import AXES
from marl_env_afem.pde.problem import Solution

_WIDE = 1.8  # a part's width over its height, from which panels are stacked
_ZOOMED = 400  # elements, about, in the magnified panel
_ABOVE_PEAK = 1.25  # where the scale ends, over the highest peak that converges


def episode_picture(episode: Episode) -> Array:
    """[height, width, 3]: mesh, first field, and each element's maximum error. A solid is cut."""
    figure, mesh = Figure(figsize=(12, 4), dpi=100, layout="constrained"), episode.solution.mesh
    left, middle, right = figure.subplots(1, 3)
    view = flat_view(mesh, mesh.points.mean(axis=0))
    _draw(left, view, f"step {len(episode.marks)}: {len(mesh):,} elements")
    values = mesh.cell_means(episode.solution.fields[:, 0])
    errors = episode.element_errors()[0].clip(1e-4, 1)
    for shown in (
        _draw(middle, view, "solution", values, edges=False),
        _draw(
            right,
            view,
            "error, relative to the first mesh's",
            errors,
            LogNorm(1e-4, 1),
            "magma",
            edges=False,
        ),
    ):
        figure.colorbar(shown, shrink=0.8)
    for axes in (left, middle, right):
        axes.set_axis_off()
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[:, :, :3]


def result_figure(solution: Solution, peaks: Sequence[Peak]) -> Figure:
    """The result, the mesh, and its finest zone. A solid shows its surface, and a cut there."""
    mesh, (label, values) = solution.mesh, _shown(solution)
    stress = peaks[-1].quantity == "von_mises"
    focus = (
        np.array(peaks[-1].place)
        if stress and not peaks[-1].singular
        else mesh.centroids[mesh.volumes.argmin()]
    )
    norm = Normalize(values.min(), values.max())
    if peaks[0].singular:  # it would take the whole scale
        highest = peaks[-1].value or float(np.quantile(values, 0.98))
        norm.vmax = min(_ABOVE_PEAK * highest, float(values.max()))
    view = flat_view(mesh, focus)
    figure, (whole, meshed, zoomed) = _panels(view, surface=mesh.dimension == 3)
    if mesh.dimension == 2:
        shown = _draw(whole, view, label, values, norm, edges=False)
        _draw(meshed, view, f"{len(mesh):,} elements")
    else:
        shown = _draw(
            whole, surface_view(mesh, focus), f"surface of {len(mesh):,} elements", values, norm
        )
        whole.set_axis_off()
        (across,) = {0, 1, 2} - set(view.axes)
        _draw(meshed, view, f"cut at {AXES[across]} = {focus[across]:.4g}", values, norm)

    centre = focus[list(view.axes)]
    distances = np.abs(view.polygons.mean(axis=1) - centre).max(axis=1)
    reach = min(np.sort(distances)[:_ZOOMED][-1], view.size.max() / 5)
    near = np.flatnonzero(np.abs(view.polygons - centre).max(axis=2).min(axis=1) < 4 * reach)
    _draw(
        zoomed,
        view.part(near) if len(near) > 4 * _ZOOMED else view,
        "magnified",
        values,
        norm,
        width=0.3,
    )
    zoomed.set(
        xlim=centre[0] + reach * np.array([-1, 1]), ylim=centre[1] + reach * np.array([-1, 1])
    )
    zoomed.locator_params(nbins=4)
    marked = max(reach, view.size.max() / 100)
    meshed.add_patch(
        Rectangle(centre - marked, 2 * marked, 2 * marked, fill=False, edgecolor="red")
    )
    extend = "max" if (norm.vmax or 0) < values.max() else "neither"
    figure.colorbar(shown, ax=zoomed, label=label, shrink=0.8, extend=extend)
    return figure


def _shown(solution: Solution) -> tuple[str, Array]:
    """What is coloured, and its [elements] values."""
    at_points, at_cells = solution.problem.results(solution)
    if "von_mises" in at_cells:
        return "von Mises stress", at_cells["von_mises"]
    if "pressure" in at_points:
        return "speed", solution.mesh.cell_means(np.linalg.norm(solution.fields, axis=1))
    return "solution", solution.mesh.cell_means(solution.fields[:, 0])


def _panels(view: View, *, surface: bool) -> tuple[Figure, list[Any]]:
    """Two for the whole part, side by side or stacked as its shape suits, and a square one."""
    aspect = float(np.clip(view.size[0] / view.size[1], 0.2, 8))
    if aspect > _WIDE and not surface:
        height = 2 * (8 / aspect + 0.9)
        figure = Figure(figsize=(10 + min(height, 5), max(height, 4)), layout="constrained")
        named = figure.subplot_mosaic("ac;bc", width_ratios=[8, min(height, 5) - 0.5])
    else:
        widths = [4.2 if surface else 4.2 * aspect, 4.2 * min(aspect, 2), 4.2]
        figure = Figure(figsize=(sum(widths) + 3, 4.8), layout="constrained")
        named = figure.subplot_mosaic("abc", width_ratios=widths)
    for axes in named.values():
        axes.locator_params(axis="x", nbins=3)  # long labels would overlap
    return figure, [named[key] for key in "abc"]


def pareto_figure(curves: Mapping[str, tuple[Array, Array]], metric: str) -> Figure:
    figure = Figure(figsize=(7, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, (elements, errors) in curves.items():
        axes.loglog(elements, errors, marker=".", label=" " + name.replace("$", r"\$"))
    axes.set(xlabel="elements", ylabel=f"{metric} error, relative to the first mesh's")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def _draw(
    axes: Any,
    view: View,
    title: str,
    values: Array | None = None,
    norm: Normalize | None = None,
    colours: str = "viridis",
    *,
    edges: bool = True,
    width: float | None = None,
) -> Any:
    """Polygons, coloured by their elements' values. By default, more of them get thinner lines."""
    width = width or min(0.5, (20 if values is None else 8) / np.sqrt(len(view.cells)))
    shown = PolyCollection(
        view.polygons,  # type: ignore[arg-type]
        edgecolors="black" if edges else "face",
        linewidths=width if edges else 0.2,
        facecolors="none" if values is None else None,
        array=None if values is None else values[view.cells],
        norm=norm,
        cmap=colours,
        rasterized=len(view.cells) > 20_000,
    )
    axes.add_collection(shown)
    axes.autoscale_view()
    axes.set(aspect="equal", title=title, xlabel=AXES[view.axes[0]], ylabel=AXES[view.axes[1]])
    return shown
