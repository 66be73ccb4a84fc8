"""A battle from above."""

import numpy as np
from PIL import Image, ImageDraw

from marl_core import Array
from marl_env_battle.arrays import NOBODY, Arena

_WIDTH, _OVERSAMPLING = 480, 3
_GROUND, _WALL, _FALLEN = "#f1efe9", "#55595f", "#d3d0c8"
_ALLY, _ENEMY = ("#0072b2", "#b3d5e8"), ("#d55e00", "#f2cfb3")


def battle_picture(arena: Arena, units: Array) -> Array:
    """[height, width, 3]. A unit is filled by its strength, and a line shows its target."""
    left, bottom, right, top = arena.field
    scale = _WIDTH * _OVERSAMPLING / max(right - left, top - bottom)
    image = Image.new(
        "RGB", (round(scale * (right - left)), round(scale * (top - bottom))), _GROUND
    )
    pen = ImageDraw.Draw(image)

    def at(x: float, y: float) -> tuple[float, float]:
        return scale * (x - left), scale * (top - y)

    def disc(index: int) -> list[tuple[float, float]]:
        x, y, radius = units["x"][index], units["y"][index], arena.traits["diameter"][index] / 2
        return [at(x - radius, y + radius), at(x + radius, y - radius)]

    for wall in arena.walls:
        pen.rectangle([at(wall[0], wall[3]), at(wall[2], wall[1])], _WALL)
    alive = units["health"] > 0
    for index in np.flatnonzero(~alive):
        pen.ellipse(disc(index), _FALLEN)
    for index in np.flatnonzero(alive & (units["target"] != NOBODY) & (units["cooldown"] > 0)):
        ends = [at(units["x"][i], units["y"][i]) for i in (index, units["target"][index])]
        pen.line(ends, (_ALLY if index < arena.allies else _ENEMY)[1], width=_OVERSAMPLING)
    strength = (units["health"] + units["shield"]) / (
        arena.traits["health"] + arena.traits["shield"]
    )
    for index in np.flatnonzero(alive):
        dark, light = _ALLY if index < arena.allies else _ENEMY
        pen.ellipse(disc(index), light)
        pen.pieslice(disc(index), -90, 360 * strength[index] - 90, dark)
    return np.array(image.reduce(_OVERSAMPLING))
