"""Who holds which subcarriers."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from marl_core import Array

_UNHELD, _SEMANTIC, _TRADITIONAL = "#eef0f3", "#0072b2", "#d55e00"
_MOST_LABELLED = 16


def spectrum_picture(holder: Array, qoe: Array, semantic_users: int, time: int) -> Array:
    """[height, width, 3], from each subcarrier's user and each user's QoE on the latest step."""
    users = np.arange(len(qoe))
    group = np.where(users < semantic_users, 1, 2)
    figure = Figure(figsize=(6.4, 3), dpi=100)
    spectrum, bars = (
        figure.add_axes((0.16, 0.17, 0.63, 0.7)),
        figure.add_axes((0.83, 0.17, 0.14, 0.7)),
    )
    colours = ListedColormap([_UNHELD, _SEMANTIC, _TRADITIONAL])
    held = (holder == users[:, None]) * group[:, None]
    spectrum.imshow(held, cmap=colours, vmin=0, vmax=2, aspect="auto", interpolation="nearest")
    spectrum.hlines(users[1:] - 0.5, -0.5, len(holder) - 0.5, colors="white")
    if len(users) <= _MOST_LABELLED:
        names = [
            f"semantic {u + 1}" if u < semantic_users else f"bit-rate {u + 1 - semantic_users}"
            for u in users
        ]
        spectrum.set_yticks(users, names)
    spectrum.set(
        xlabel="subcarrier", title=f"Step {time}: system QoE {qoe.mean():.2f}" if time else "Start"
    )
    bars.barh(users, qoe, color=colours(group))
    bars.set(xlim=(0, 1), ylim=spectrum.get_ylim(), xlabel="QoE", xticks=[0, 1], yticks=[])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]
