"""Units and maps, from TOML."""

from pathlib import Path
from typing import Any

import numpy as np
from attrs import field, frozen
from attrs.validators import ge, gt, le, max_len, min_len

from marl_core import Array, UsageError
from marl_core.toolkit import read_toml, structure, suggestion

MAPS = Path(__file__).with_name("maps")
SIDE = 32.0  # of the square that every field lies in
MAX_UNITS = 256

Point = tuple[float, float]
Rectangle = tuple[float, float, float, float]
"""Left, bottom, right and top."""


def _positive(high: float) -> Any:
    validators: list[Any] = [gt(0), le(high)]
    return field(validator=validators)


def _within(low: float, high: float, **default: Any) -> Any:
    return field(validator=[ge(low), le(high)], **default)


@frozen(kw_only=True)
class Unit:
    health: float = _positive(1e6)
    damage: float = _within(0, 1e6)
    cooldown: float = _positive(1e3)  # seconds
    range: float = _within(0, SIDE)  # edge to edge
    speed: float = _within(0, 12)
    diameter: float = _within(0.1, 4)
    shield: float = _within(0, 1e6, default=0.0)
    armour: float = _within(0, 1e6, default=0.0)
    hits: int = _within(1, 100, default=1)
    healing: float = _within(0, 1e6, default=0.0)  # health a second
    splash: float = _within(0, SIDE, default=0.0)  # length of the strip across the line of fire
    climbs: bool = False  # over walls


UNITS = {
    "marine": Unit(health=45, damage=6, cooldown=0.61, range=5, speed=3.15, diameter=0.75),
    "zergling": Unit(
        health=35, damage=5, cooldown=0.497, range=0.1, speed=4.13, diameter=0.75, healing=0.38
    ),
    "colossus": Unit(
        health=200,
        shield=150,
        armour=1,
        damage=15,
        hits=2,
        cooldown=1.07,
        range=7,
        speed=3.15,
        diameter=2,
        splash=2.8,
        climbs=True,
    ),
}


@frozen(kw_only=True)
class Squad:
    unit: str
    count: int = _within(1, MAX_UNITS)
    at: Point


@frozen(kw_only=True)
class Layout:
    limit: int = _within(1, 100_000)  # steps
    allies: tuple[Squad, ...] = field(validator=min_len(1))
    enemies: tuple[Squad, ...] = field(validator=min_len(1))
    walls: tuple[Rectangle, ...] = field(default=(), validator=max_len(16))
    field: Rectangle = (0, 0, SIDE, SIDE)


@frozen(kw_only=True, eq=False)
class Scenario:
    layout: Layout
    allies: int
    units: list[Unit]  # the allies, then the enemies
    starts: Array  # [units, 2]


def load_scenario(name: str) -> Scenario:
    """A map of ours by name, or a user's TOML file."""
    ours = {path.stem: path for path in MAPS.glob("*.toml")}
    path = ours.get(name, Path(name))
    if name not in ours and not path.suffix and not path.exists():
        raise UsageError(
            f"There is no map '{name}'. {suggestion(name, ours)} Or name a .toml file."
        )
    table = read_toml(path)
    try:
        return _scenario(table)
    except UsageError as error:
        raise UsageError(f"In the map {path}: {error}") from error


def _scenario(table: dict[str, Any]) -> Scenario:
    own = table.pop("units", {})
    if not isinstance(own, dict):
        raise UsageError("Write each unit as a table, [units.NAME].")
    known = UNITS | {name: structure(Unit, values, f"units.{name}") for name, values in own.items()}
    layout = structure(Layout, table, "")
    for left, bottom, right, top in (layout.field, *layout.walls):
        if not (0 <= left < right <= SIDE and 0 <= bottom < top <= SIDE):
            raise UsageError(
                f"{[left, bottom, right, top]} must be [left, bottom, right, top], "
                f"from 0 to {SIDE:g}."
            )
    squads = (*layout.allies, *layout.enemies)
    if sum(squad.count for squad in squads) > MAX_UNITS:
        raise UsageError(f"The limit is {MAX_UNITS} units.")
    for squad in squads:
        if squad.unit not in known:
            raise UsageError(f"There is no unit '{squad.unit}'. {suggestion(squad.unit, known)}")
    return Scenario(
        layout=layout,
        allies=sum(squad.count for squad in layout.allies),
        units=[known[squad.unit] for squad in squads for _ in range(squad.count)],
        starts=np.concatenate([_formation(squad, known[squad.unit], layout) for squad in squads]),
    )


def _formation(squad: Squad, unit: Unit, layout: Layout) -> Array:
    """[count, 2]: the free places of a grid that lie nearest to where the squad is put."""
    offsets = np.arange(-MAX_UNITS // 8, MAX_UNITS // 8 + 1) * 1.05 * unit.diameter
    grid = np.stack(np.meshgrid(offsets, offsets), axis=2).reshape(-1, 2)
    places = squad.at + grid[np.argsort(np.hypot(*grid.T), kind="stable")]

    def inside(box: Rectangle, margin: float) -> Array:
        corners = np.reshape(box, (2, 2))
        return np.asarray(
            ((places > corners[0] - margin) & (places < corners[1] + margin)).all(axis=1)
        )

    free = inside(layout.field, -unit.diameter / 2)
    for wall in layout.walls:
        # What lies beyond a wall would split the squad.
        reach = np.stack([np.minimum(places, squad.at), np.maximum(places, squad.at)])
        behind = ((reach[1] > wall[:2]) & (reach[0] < wall[2:])).all(axis=1)
        free &= ~inside(wall, unit.diameter / 2) & ~behind
    if not free[0] or free.sum() < squad.count:
        raise UsageError(
            f"There is no room for {squad.count} of '{squad.unit}' at {list(squad.at)}."
        )
    return np.asarray(places[free][: squad.count])
