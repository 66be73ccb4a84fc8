"""Where a unit can stand, and how it gets round walls and other units."""

import math
from typing import Any

from marl_core import Array
from marl_env_battle.compiling import inner

_CORNER_ROOM = 0.4  # past a unit's own radius


@inner
def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)  # `hypot` takes several times as long


@inner
def distance(a: Any, b: Any) -> float:
    return _length(a.x - b.x, a.y - b.y)


@inner
def walkable(field: Array, walls: Array, traits: Any, x: float, y: float) -> bool:
    if not (field[0] <= x < field[2] and field[1] <= y < field[3]):
        return False
    room = traits.diameter / 2
    for w in range(0 if traits.climbs else len(walls)):
        if (
            walls[w, 0] - room < x < walls[w, 2] + room
            and walls[w, 1] - room < y < walls[w, 3] + room
        ):
            return False
    return True


@inner
def _crosses(walls: Array, w: int, room: float, x0: float, y0: float, x1: float, y1: float) -> bool:
    """Whether a segment passes through a wall that is widened by `room`."""
    enters, leaves = 0.0, 1.0
    for axis, start, change in ((0, x0, x1 - x0), (1, y0, y1 - y0)):
        low, high = walls[w, axis] - room - start, walls[w, axis + 2] + room - start
        change = change or 1e-12
        enters = max(enters, min(low / change, high / change))
        leaves = min(leaves, max(low / change, high / change))
    return enters < leaves


@inner
def _waypoint(
    field: Array, walls: Array, traits: Any, unit: Any, x: float, y: float
) -> tuple[float, float]:
    """The goal, or the best corner in view of a wall that is in the way."""
    room = traits.diameter / 2 - 1e-6
    for w in range(0 if traits.climbs else len(walls)):
        left, bottom, right, top = (
            walls[w, 0] - room,
            walls[w, 1] - room,
            walls[w, 2] + room,
            walls[w, 3] + room,
        )
        if left < x < right and bottom < y < top:  # a climber on the wall: go to its foot
            if right - left > top - bottom:
                y = bottom - 1e-3 if unit.y < (bottom + top) / 2 else top + 1e-3
            else:
                x = left - 1e-3 if unit.x < (left + right) / 2 else right + 1e-3
        if not _crosses(walls, w, room, unit.x, unit.y, x, y):
            continue
        best, way, out = math.inf, (x, y), room + _CORNER_ROOM
        for corner_x in (walls[w, 0] - out, walls[w, 2] + out):
            for corner_y in (walls[w, 1] - out, walls[w, 3] + out):
                first = _length(corner_x - unit.x, corner_y - unit.y)
                length = first + _length(x - corner_x, y - corner_y)
                length += 100 * _crosses(walls, w, room, corner_x, corner_y, x, y)
                usable = first > 0.2 and walkable(field, walls, traits, corner_x, corner_y)
                if (
                    usable
                    and length < best
                    and not _crosses(walls, w, room, unit.x, unit.y, corner_x, corner_y)
                ):
                    best, way = length, (corner_x, corner_y)
        return way
    return x, y


@inner
def _shift(field: Array, walls: Array, traits: Any, unit: Any, dx: float, dy: float) -> None:
    """One axis at a time, so that a unit slides along what blocks it."""
    if walkable(field, walls, traits, unit.x + dx, unit.y):
        unit.x += dx
    if walkable(field, walls, traits, unit.x, unit.y + dy):
        unit.y += dy


@inner
def walk(
    field: Array,
    walls: Array,
    traits: Array,
    units: Array,
    index: int,
    x: float,
    y: float,
    seconds: float,
) -> None:
    """Toward a point, and then out of whoever it has walked into."""
    unit, own = units[index], traits[index]
    x, y = _waypoint(field, walls, own, unit, x, y)
    way, pace = _length(x - unit.x, y - unit.y), own.speed * seconds
    share = min(pace / (way + 1e-12), 1.0)
    dx, dy = share * (x - unit.x), share * (y - unit.y)
    for other in range(len(units)):
        apart_x, apart_y = unit.x + dx - units[other].x, unit.y + dy - units[other].y
        touching, squared = (own.diameter + traits[other].diameter) / 2, apart_x**2 + apart_y**2
        if squared >= touching**2 or other == index or not squared:
            continue
        if units[other].health > 0 and traits[other].climbs == own.climbs:
            push = touching / math.sqrt(squared) - 1
            dx, dy = dx + push * apart_x, dy + push * apart_y
    share = min(pace / (_length(dx, dy) + 1e-12), 1.0)
    _shift(field, walls, own, unit, share * dx, share * dy)
