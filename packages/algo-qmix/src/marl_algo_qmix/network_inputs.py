"""From core's tables to what the networks read.

A dead agent has zeros for features and utilities, and action 0 as its only choice.
"""

import math
from typing import NamedTuple

import numpy as np
from attrs import evolve

from marl_algo_common import round_rows
from marl_core import Array, EnvSpec, Episodes, Observation


def state_size(spec: EnvSpec) -> int:
    """Return the number of features that `state_of` gives for this environment."""
    own = spec.observation.shape[0] + sum(part.size for part in spec.images.values())
    return math.prod(filter(None, spec.shared.get("state", (spec.team, own))))


def state_of(table: Observation) -> Array:
    """Return the global state, [copies, features], or without one all that the agents see."""
    state = table.shared["state"] if "state" in table.shared else features_of(table)
    if table.images and "state" not in table.shared:
        pixels = [
            x.reshape(len(x), -1) / np.float32(255 if x.dtype == np.uint8 else 1)
            for x in table.images.values()
        ]
        state = np.concatenate([state, *pixels], axis=1, dtype=np.float32) * table.active[:, None]
    return state.reshape(len(table.running), -1)


def features_of(table: Observation) -> Array:
    """Return the features that the agents' shared network reads from a table."""
    return table.features if table.active.all() else table.features * table.active[:, None]


def legal_of(table: Observation, actions: int) -> Array:
    """[rows, actions], with at least one in each row."""
    legal = np.zeros((len(table.copy), actions), bool)
    if table.mask is None:
        legal[table.active] = True
    else:
        legal[:, : table.mask.shape[1]] = table.mask & table.active[:, None]
    legal[:, 0] |= ~legal.any(axis=1)
    return legal


def with_dead_acting(table: Observation, actions: int) -> Observation:
    """As in SMAC, where a dead agent sees zeros and goes on playing its only choice."""
    mask, everyone = legal_of(table, actions), np.ones_like(table.active)
    return evolve(table, features=features_of(table), mask=mask, active=everyone)


class Unrolling(NamedTuple):
    """Each agent's life in each episode is a sequence, in the order of `Network.embed`."""

    inputs: Array  # [rows, features + agents + recalled actions]
    images: dict[str, Array]  # each [rows, ...]
    sizes: list[int]  # rows at each time
    now: Array  # [steps, agents]: the row at which each step began; one past the last if dead
    then: Array  # [steps, agents]: and the one that it led to
    actions: Array  # [steps, agents]


def unrolling(batch: Episodes, recalled: int) -> Unrolling:
    lengths, steps = batch.lengths, len(batch.terminated)
    before, after = batch.observation, batch.next_observation
    starts, episode = np.cumsum(lengths) - lengths, np.arange(len(lengths)).repeat(lengths)
    time = (np.arange(steps) - starts[episode])[:, None]
    acted, survived = before.active.reshape(steps, -1), after.active.reshape(steps, -1)
    agents, width = acted.shape[1], before.features.shape[1]

    lives = np.maximum.reduceat(np.maximum(acted * (time + 1), survived * (time + 2)), starts)
    sizes = np.bincount(lives.ravel())[:0:-1].cumsum()[::-1]
    sizes[0] += round_rows(int(sizes.sum())) - sizes.sum()  # blank rows, which nothing reads
    firsts = np.zeros(lengths.max() + 1, int)
    firsts[: len(sizes)] = sizes.cumsum() - sizes
    rank = np.argsort(-lives.ravel(), kind="stable").argsort().reshape(lives.shape)[episode]
    now, then, rows = firsts[time] + rank, firsts[time + 1] + rank, sizes.sum()

    actions = np.where(acted, batch.action.reshape(acted.shape), 0)
    inputs = np.zeros((rows, width + agents + recalled), np.float32)
    images = {name: np.zeros((rows, *x.shape[1:]), x.dtype) for name, x in before.images.items()}
    for places, table, seen in ((now, before, acted & (time == 0)), (then, after, survived)):
        inputs[places[seen], :width] = table.features[seen.ravel()]
        for name, image in images.items():
            image[places[seen]] = table.images[name][seen.ravel()]
    for places, within in (
        (now, (time == 0) & (lives[episode] > 0)),
        (then, time + 1 < lives[episode]),
    ):
        inputs[places[within], width + within.nonzero()[1]] = 1
    if recalled:
        inputs[then[within], width + agents + actions[within]] = 1
    now, then = np.where(acted, now, rows), np.where(survived, then, rows)
    return Unrolling(inputs, images, sizes.tolist(), now, then, actions)
