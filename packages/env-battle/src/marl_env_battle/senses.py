"""Observations, legal actions and the global state, laid out as in SMAC."""

from typing import NamedTuple

import numpy as np

from marl_core import Array
from marl_env_battle.arrays import ATTACK, DIRECTIONS, NO_OP, NORTH, ORDER_RANGE, SIGHT, STOP, Arena
from marl_env_battle.compiling import compiled, inner
from marl_env_battle.ground import distance, walkable
from marl_env_battle.scenarios import SIDE

MOVES = 4
FLAG, DISTANCE, DX, DY, HEALTH = range(5)
"""Another unit, as seen. The flag is "attackable" for an enemy, and "visible" for an ally."""


class Sizes(NamedTuple):
    features: int
    state: int
    actions: int


def sizes_of(arena: Arena) -> Sizes:
    allies, enemies = arena.allies, len(arena.traits) - arena.allies
    ally, enemy = (1 + arena.shielded + arena.kinds).tolist()
    actions = ATTACK + enemies
    return Sizes(
        features=MOVES + enemies * (HEALTH + enemy) + (allies - 1) * (HEALTH + ally) + ally,
        state=allies * (3 + ally + actions) + enemies * (2 + enemy),
        actions=actions,
    )


@compiled
def sense(arena: Arena, battles: Array, sizes: Sizes) -> tuple[Array, Array, Array]:
    """Features and masks, each [copies, allies, ...], and states, [copies, ...]."""
    allies, traits, (copies, count) = arena.allies, arena.traits, battles.shape
    features = np.zeros((copies, allies, sizes.features), np.float32)
    mask = np.zeros((copies, allies, sizes.actions), np.bool_)
    state = np.zeros((copies, sizes.state), np.float32)
    widths = 1 + arena.shielded + arena.kinds
    own = np.zeros((count, widths.max()), np.float32)
    for copy in range(copies):
        units, place = battles[copy], 0
        _describe(arena, units, own)
        for index in range(count):
            unit, is_ally = units[index], index < allies
            width = widths[0 if is_ally else 1]
            if unit.health > 0:
                state[copy, place] = own[index, 0]
                state[copy, place + 1] = unit.cooldown / traits[index].cooldown
                at = place + 1 + is_ally
                state[copy, at], state[copy, at + 1] = unit.x / SIDE - 0.5, unit.y / SIDE - 0.5
                for column in range(1, width):
                    state[copy, at + 1 + column] = own[index, column]
            place += width + 2 + is_ally
        for ally in range(allies):
            if units[ally].order >= 0:
                state[copy, place + ally * sizes.actions + units[ally].order] = 1
            if units[ally].health > 0:
                _look(arena, units, ally, own, widths, features[copy, ally], mask[copy, ally])
            else:
                mask[copy, ally, NO_OP] = True
    return features, mask, state


@inner
def _describe(arena: Arena, units: Array, own: Array) -> None:
    """Each unit's health, any shield, and any one-hot of its kind."""
    traits, shielded, kinds, kind = arena.traits, arena.shielded, arena.kinds, arena.kind
    for index in range(len(units)):
        side = int(index >= arena.allies)
        own[index, 0] = units[index].health / traits[index].health
        if traits[index].shield:
            own[index, 1] = units[index].shield / traits[index].shield
        if kinds[side]:
            own[index, 1 + shielded[side] + kind[index]] = 1


@inner
def _look(
    arena: Arena, units: Array, ally: int, own: Array, widths: Array, features: Array, mask: Array
) -> None:
    unit, allies, mask[STOP] = units[ally], arena.allies, True
    for move in range(MOVES):
        x, y = unit.x + DIRECTIONS[move, 0], unit.y + DIRECTIONS[move, 1]
        mask[NORTH + move] = walkable(arena.field, arena.walls, arena.traits[ally], x, y)
        features[move] = mask[NORTH + move]
    place = MOVES
    for turn in range(len(units)):
        index = (turn + allies) % len(units)  # the enemies first
        if index == ally:
            continue
        other, is_enemy = units[index], index >= allies
        width, far = widths[int(is_enemy)], distance(unit, other)
        if other.health > 0 and far < SIGHT:
            if is_enemy:
                mask[ATTACK + index - allies] = far <= ORDER_RANGE
            features[place + FLAG] = far <= ORDER_RANGE or not is_enemy
            features[place + DISTANCE] = far / SIGHT
            features[place + DX] = (other.x - unit.x) / SIGHT
            features[place + DY] = (other.y - unit.y) / SIGHT
            for column in range(width):
                features[place + HEALTH + column] = own[index, column]
        place += HEALTH + width
    for column in range(widths[0]):
        features[place + column] = own[ally, column]
