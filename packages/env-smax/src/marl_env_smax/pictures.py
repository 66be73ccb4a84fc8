"""A battle from above."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from marl_core import Array

_WIDTH, _OVERSAMPLING = 480, 3
_COLOURS = ("#0072b2", "#b3d5e8"), ("#d55e00", "#f2cfb3")


def battle_picture(task: Any, units: Any) -> Array:
    """[height, width, 3]. A unit is filled by its health."""
    image = Image.new("RGB", (_WIDTH * _OVERSAMPLING,) * 2, "#f1efe9")
    pen, scale = ImageDraw.Draw(image), image.width / task.map_width
    radii, full = (
        np.asarray(x)[units.unit_types] for x in (task.unit_type_radiuses, task.unit_type_health)
    )
    for unit in np.flatnonzero(units.unit_alive):
        x, y = units.unit_positions[unit]
        centre = np.array([x, task.map_height - y])
        box = (scale * np.concatenate([centre - radii[unit], centre + radii[unit]])).tolist()
        dark, light = _COLOURS[int(units.unit_teams[unit])]
        pen.ellipse(box, light)
        pen.pieslice(box, -90, 360 * units.unit_health[unit] / full[unit] - 90, dark)
    return np.array(image.reduce(_OVERSAMPLING))
