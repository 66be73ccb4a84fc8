"""A map and its battles, in the form that compiled code takes."""

from typing import NamedTuple

import numpy as np

from marl_core import Array
from marl_env_battle.scenarios import Scenario

NO_OP, STOP, NORTH, SOUTH, EAST, WEST, ATTACK = range(7)
"""Action `ATTACK + j` attacks enemy j."""
DIRECTIONS = np.array([[0.0, 1.0], [0.0, -1.0], [1.0, 0.0], [-1.0, 0.0]])
SIGHT, ORDER_RANGE, STRIDE = 9.0, 6.0, 2.0
NOBODY = -1

TRAITS = np.dtype(
    [
        (name, float)
        for name in (
            "health",
            "shield",
            "armour",
            "damage",
            "hits",
            "cooldown",
            "range",
            "speed",
            "diameter",
            "healing",
            "splash",
            "climbs",
        )
    ]
)
FIGHTER = np.dtype(
    [
        *((name, float) for name in ("x", "y", "health", "shield", "cooldown", "unhit")),
        *((name, np.int64) for name in ("target", "attacker", "order")),
    ]
)
"""A unit in a battle. `unhit` is in seconds, and `order` is an ally's latest action."""


class Arena(NamedTuple):
    allies: int
    traits: Array  # [units] of TRAITS
    field: Array  # [4]
    walls: Array  # [walls, 4]
    goal: Array  # [2]: where the enemy marches
    # For the allies, then the enemies: whether any has a shield, and a one-hot's width for kinds.
    shielded: Array  # [2]
    kinds: Array  # [2]; 0 where a side has only one kind
    kind: Array  # [units]


def arena_of(scenario: Scenario) -> Arena:
    sides = scenario.units[: scenario.allies], scenario.units[scenario.allies :]
    kinds = [list(dict.fromkeys(side)) for side in sides]
    traits = [tuple(getattr(unit, name) for name in TRAITS.names or ()) for unit in scenario.units]
    return Arena(
        allies=scenario.allies,
        traits=np.array(traits, TRAITS),
        field=np.array(scenario.layout.field, float),
        walls=np.array(scenario.layout.walls, float).reshape(-1, 4),
        goal=np.array(scenario.layout.allies[0].at, float),
        shielded=np.array([any(unit.shield for unit in side) for side in sides], np.int64),
        kinds=np.array([len(own) * (len(own) > 1) for own in kinds]),
        kind=np.array(
            [own.index(unit) for own, side in zip(kinds, sides, strict=True) for unit in side]
        ),
    )
