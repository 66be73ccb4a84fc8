"""Generalised advantage estimation for agents that may split.

With P summing over a row's children: δ = r + γ P(V′) − V, and A = δ + γλ P(A′). In a fixed
team each row is its own only child, and this is the usual GAE. A second, scalar GAE runs on
each copy's mean reward and mean value.
"""

from collections.abc import Sequence

import numpy as np

from marl_algo_ppo.config import RolloutSettings
from marl_core import Array, Observation, Transition


def advantages_and_targets(
    rollout: Sequence[Transition], settings: RolloutSettings
) -> tuple[Array, Array]:
    """For consecutive steps' rows, end to end. Both are zero where a row did not act."""
    decay, weight = settings.discount * settings.trace_decay, settings.global_weight
    advantages, targets = [], []
    later: Observation | None = None  # the next step's table, whose advantages these are:
    local: Array = np.zeros(0)
    overall: Array = np.zeros(len(rollout[0].terminated))
    for step in reversed(rollout):
        before, after = step.observation, step.next_observation
        value, next_value = step.extras["value"], step.extras["next_value"]
        acting, copy = before.acting, before.copy
        agents = np.maximum(_sum_by_copy(before, acting), 1)
        next_agents = np.maximum(_sum_by_copy(after, after.active), 1)
        bootstrap = settings.discount * ~step.terminated

        children = np.zeros(len(after.copy))
        if later is not None:  # copies that went on have the same rows in both tables
            children[after.running[after.copy]] = local[after.running[later.copy]]
        growth = (agents / next_agents)[copy] if settings.form == "authors" else 1.0
        future = bootstrap[copy] * next_value + decay * np.bincount(
            step.parent, children, len(copy)
        )
        local = (step.reward + growth * future - value) * acting

        mean_value = _sum_by_copy(before, value * acting) / agents
        overall = (
            _sum_by_copy(before, step.reward) / agents
            + bootstrap * _sum_by_copy(before, next_value * acting) / next_agents
            + decay * after.running * overall
            - mean_value
        )

        if settings.form == "authors":
            target = (1 - weight) * (local + value) + weight * (overall + mean_value)[copy]
            advantage = target - value
        else:
            target, advantage = local + value, (1 - weight) * local + weight * overall[copy]
        advantages.append(advantage * acting)
        targets.append(target * acting)
        later = before
    return np.concatenate(advantages[::-1], dtype=np.float32), np.concatenate(
        targets[::-1], dtype=np.float32
    )


def _sum_by_copy(table: Observation, values: Array) -> Array:
    return np.bincount(table.copy, values, len(table.running))
