"""A step of every battle: eight ticks, in each of which the units act in a shuffled order."""

import math

import numpy as np

from marl_core import Array
from marl_env_battle.arrays import ATTACK, DIRECTIONS, NOBODY, NORTH, STRIDE, Arena
from marl_env_battle.compiling import compiled, inner
from marl_env_battle.ground import distance, walk

TICKS, TICK_SECONDS = 8, 1 / 16
_NOTICE = 5.0  # an enemy turns on an ally whose edge is this near
_SPLASH_WIDTH = 0.3
_SHIELD_DELAY, _SHIELD_RATE = 10.0, 2.0


@compiled
def advance(arena: Arena, battles: Array, dice: Array, running: Array, actions: Array) -> Array:
    """The damage done to the enemies. Battles are [copies, units], and `dice` [copies]."""
    allies, traits, field, walls = arena.allies, arena.traits, arena.field, arena.walls
    dealt, goals = np.zeros(len(battles)), np.empty((battles.shape[1], 2))
    goals[allies:] = arena.goal
    for copy in np.flatnonzero(running):
        units, order = battles[copy], np.arange(battles.shape[1])
        for ally in range(allies):
            unit = units[ally]
            unit.order = actions[copy, ally]
            unit.target = allies + unit.order - ATTACK if unit.order >= ATTACK else NOBODY
            if NORTH <= unit.order < ATTACK:
                goals[ally, 0] = unit.x + STRIDE * DIRECTIONS[unit.order - NORTH, 0]
                goals[ally, 1] = unit.y + STRIDE * DIRECTIONS[unit.order - NORTH, 1]
        for _ in range(TICKS):
            _shuffle(order, dice, copy)
            for index in order:
                unit = units[index]
                if unit.health <= 0:
                    continue
                _recover(traits, units, index)
                if index >= allies:
                    _choose_target(traits, units, allies, index)
                if unit.target == NOBODY:
                    if index >= allies or NORTH <= unit.order < ATTACK:
                        walk(
                            field,
                            walls,
                            traits,
                            units,
                            index,
                            goals[index, 0],
                            goals[index, 1],
                            TICK_SECONDS,
                        )
                elif units[unit.target].health <= 0:
                    continue
                elif _gap(traits, units, index, unit.target) > traits[index]["range"]:
                    prey = units[unit.target]
                    walk(field, walls, traits, units, index, prey.x, prey.y, TICK_SECONDS)
                elif unit.cooldown <= 0:
                    dealt[copy] += fire(traits, units, allies, index) * (index < allies)
    return dealt


@inner
def _shuffle(order: Array, dice: Array, copy: int) -> None:
    """Fisher and Yates's, on Knuth's 64-bit congruential generator."""
    for last in range(len(order) - 1, 0, -1):
        dice[copy] = dice[copy] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = np.int64(dice[copy] >> np.uint64(33)) % (last + 1)
        order[last], order[other] = order[other], order[last]


@inner
def _gap(traits: Array, units: Array, a: int, b: int) -> float:
    return float(distance(units[a], units[b]) - (traits[a].diameter + traits[b].diameter) / 2)


@inner
def _recover(traits: Array, units: Array, index: int) -> None:
    unit, own = units[index], traits[index]
    unit.cooldown, unit.unhit = max(unit.cooldown - TICK_SECONDS, 0.0), unit.unhit + TICK_SECONDS
    unit.health = min(unit.health + own.healing * TICK_SECONDS, own.health)
    if unit.unhit >= _SHIELD_DELAY:
        unit.shield = min(unit.shield + _SHIELD_RATE * TICK_SECONDS, own.shield)


@inner
def _choose_target(traits: Array, units: Array, allies: int, index: int) -> None:
    """Keep one that is in range or attacking back; else the nearest noticed, or an attacker."""
    unit = units[index]
    if unit.target != NOBODY and units[unit.target].health > 0:
        near = _gap(traits, units, index, unit.target) <= traits[index].range
        if near or units[unit.target].target == index:
            return
    provoked = unit.attacker != NOBODY and units[unit.attacker].health > 0
    unit.target = unit.attacker if provoked else NOBODY
    nearest = _NOTICE
    for ally in range(allies):
        gap = distance(unit, units[ally]) - traits[ally].diameter / 2
        if units[ally].health > 0 and gap <= nearest:
            unit.target, nearest = ally, gap


@inner
def fire(traits: Array, units: Array, allies: int, index: int) -> float:
    """At its target, and at any of that side in its splash. Gives the damage done."""
    unit, own = units[index], traits[index]
    prey, unit.cooldown, dealt = units[unit.target], own.cooldown, 0.0
    if not own.splash:
        return _hit(traits, units, index, unit.target)
    aim = math.atan2(prey.y - unit.y, prey.x - unit.x)
    forward_x, forward_y = math.cos(aim), math.sin(aim)
    for other in range(allies, len(units)) if index < allies else range(allies):
        dx, dy = units[other].x - prey.x, units[other].y - prey.y
        along = max(abs(dx * forward_x + dy * forward_y) - _SPLASH_WIDTH / 2, 0.0)
        across = max(abs(dy * forward_x - dx * forward_y) - own.splash / 2, 0.0)
        if units[other].health > 0 and math.hypot(along, across) <= traits[other].diameter / 2:
            dealt += _hit(traits, units, index, other)
    return dealt


@inner
def _hit(traits: Array, units: Array, attacker: int, victim: int) -> float:
    """The shield absorbs first, and armour lessens the rest of each hit."""
    unit, damage = units[victim], traits[attacker].damage
    before = unit.health + unit.shield
    for _ in range(int(traits[attacker].hits)):
        absorbed = min(unit.shield, damage)
        unit.shield -= absorbed
        unit.health = max(unit.health - max(damage - absorbed - traits[victim].armour, 0.0), 0.0)
    unit.unhit, unit.attacker = 0.0, attacker
    return float(before - unit.health - unit.shield)
