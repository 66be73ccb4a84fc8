"""From core's tables to what the networks read.

A dead agent stays in the team, with zeros for features and action 0 as its only choice.
"""

import math
from typing import NamedTuple

import numpy as np

from marl_core import Array, EnvSpec, Episodes, Observation


def state_size(spec: EnvSpec) -> int:
    shape = spec.shared.get("state", (spec.team, *spec.observation.shape))
    return math.prod(filter(None, shape))


def state_of(table: Observation) -> Array:
    """[copies, state features]: the environment's own or, without one, everyone's features."""
    state = table.shared["state"] if "state" in table.shared else features_of(table)
    return state.reshape(len(table.running), -1)


def features_of(table: Observation) -> Array:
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


class Unrolling(NamedTuple):
    """An episode of T steps has T + 1 points. They are ordered as `gru_episodes` wants."""

    inputs: Array  # [points × agents, features + recalled actions]
    sizes: list[int]  # rows at each time
    now: Array  # [steps]: the point at which each step began
    then: Array  # [steps]: and the one that it led to
    actions: Array  # [steps, agents]


def unrolling(batch: Episodes, recalled: int) -> Unrolling:
    lengths, before, after = batch.lengths, batch.observation, batch.next_observation
    steps, width = len(batch.terminated), before.features.shape[1]
    episode = np.arange(len(lengths)).repeat(lengths)
    lasts = np.cumsum(lengths) - 1
    time = np.arange(steps) - (lasts - lengths + 1)[episode]
    counts = (lengths >= np.arange(lengths.max() + 1)[:, None]).sum(axis=1)
    firsts = np.cumsum(counts) - counts
    rank = np.argsort(np.argsort(-lengths, kind="stable"))[episode]
    now, then = firsts[time] + rank, firsts[time + 1] + rank

    actions = np.where(before.active, batch.action, 0).reshape(steps, -1)
    agents = actions.shape[1]
    inputs = np.zeros((counts.sum(), agents, width + recalled), np.float32)
    active = np.zeros(inputs.shape[:2], bool)
    for points, table, chosen in ((now, before, slice(None)), (then[lasts], after, lasts)):
        inputs[points, :, :width] = table.features.reshape(steps, agents, width)[chosen]
        active[points] = table.active.reshape(steps, agents)[chosen]
    inputs[~active] = 0
    if recalled:
        inputs[then[:, None], np.arange(agents), width + actions] = 1
    return Unrolling(
        inputs.reshape(-1, width + recalled), (agents * counts).tolist(), now, then, actions
    )
