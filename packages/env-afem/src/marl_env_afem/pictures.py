"""Pictures of meshes, solutions, errors and error curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from marl_core import Array
from marl_env_afem.episode import Episode
from marl_env_afem.estimators import Solution
from marl_env_afem.mesh import Mesh


def episode_picture(episode: Episode) -> Array:
    """[height, width, 3]: mesh, first field, and each element's maximum error."""
    figure, (left, middle, right) = _panels()
    _draw_mesh(left, episode.solution.mesh, f"step {len(episode.marks)}")
    _draw_solution(middle, episode.solution)
    errors = episode.element_errors()[0].clip(1e-4, 1)
    shown = right.tripcolor(
        _triangulation(episode.solution.mesh), errors, norm=LogNorm(1e-4, 1), cmap="magma"
    )
    right.set_title("error, relative to the first mesh's")
    figure.colorbar(shown, shrink=0.8)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[:, :, :3]


def refinement_figure(coarse: Mesh, solution: Solution) -> Figure:
    figure, (left, middle, right) = _panels()
    _draw_mesh(left, coarse, "before")
    _draw_mesh(middle, solution.mesh, "after")
    _draw_solution(right, solution)
    return figure


def pareto_figure(curves: Mapping[str, tuple[Array, Array]], metric: str) -> Figure:
    figure = Figure(figsize=(7, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, (elements, errors) in curves.items():
        axes.loglog(elements, errors, marker=".", label=" " + name.replace("$", r"\$"))
    axes.set(xlabel="elements", ylabel=f"{metric} error, relative to the first mesh's")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def _panels() -> tuple[Figure, Any]:
    figure = Figure(figsize=(12, 4), dpi=100, layout="constrained")
    panels = figure.subplots(1, 3)
    for axes in panels:
        axes.set_aspect("equal")
        axes.set_axis_off()
    return figure, panels


def _triangulation(mesh: Mesh) -> Triangulation:
    return Triangulation(mesh.points[:, 0], mesh.points[:, 1], mesh.triangles)


def _draw_mesh(axes: Any, mesh: Mesh, title: str) -> None:
    axes.triplot(_triangulation(mesh), color="black", linewidth=min(0.8, 20 / np.sqrt(len(mesh))))
    axes.set_title(f"{title}: {len(mesh):,} elements")


def _draw_solution(axes: Any, solution: Solution) -> None:
    shown = axes.tripcolor(_triangulation(solution.mesh), solution.fields[:, 0], shading="gouraud")
    axes.set_title("solution")
    axes.figure.colorbar(shown, shrink=0.8)
