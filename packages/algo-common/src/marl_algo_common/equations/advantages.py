"""Generalised advantage estimation for agents that may split.

With P summing over a row's children: δ = r + γ P(V′) − V, and A = δ + γλ P(A′). In a fixed
team each row is its own only child, and this is the usual GAE. A second, scalar GAE runs on
each copy's reward and value for each of its rows. The dead count among those, so a fixed team's
is the team's own GAE over a constant, and losing a member changes nobody's pay.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_algo_common.settings import usual
from marl_core import Array, Observation, Transition, setting
from marl_core.toolkit import take_agents_step


@frozen(kw_only=True)
class RolloutSettings:
    discount: float = usual("discount", 0.99)
    trace_decay: float = setting(
        0.95,
        "Lambda of generalised advantage estimation (GAE).",
        ge(0),
        le(1),
        known_as="gae_lambda lam lmbda",
    )
    global_weight: float = setting(
        0.0, "Weight of the whole team's advantage beside an agent's own.", ge(0), le(1)
    )
    form: Literal["plain", "authors"] = setting(
        "plain",
        "Mix advantages, or mix returns and scale by the team's growth as ASMR++'s code does.",
    )


def advantages_and_targets(
    rollout: Sequence[Transition], settings: RolloutSettings, groups: Array | None = None
) -> tuple[Array, Array]:
    """For consecutive steps' rows, end to end. Both are zero where a row did not act.

    Given each agent's group, [agents], a fixed team's groups count as teams of their own.
    """
    if groups is not None and groups.any():
        return _by_group(rollout, settings, groups)
    decay, weight = settings.discount * settings.trace_decay, settings.global_weight
    advantages, targets = [], []
    later: Observation | None = None  # the next step's table, whose advantages these are:
    local: Array = np.zeros(0)
    owed: Array = np.zeros(0)  # what rows that no longer act are paid from then on, discounted
    overall: Array = np.zeros(len(rollout[0].terminated))
    for step in reversed(rollout):
        before, after = step.observation, step.next_observation
        value, next_value = step.extras["value"], step.extras["next_value"]
        acting, copy = before.acting, before.copy
        agents, next_agents = np.bincount(copy), np.bincount(after.copy)
        bootstrap = settings.discount * ~step.terminated

        paid = step.reward + settings.discount * _sum_over_children(step, later, owed)
        reward, owed = paid * acting, paid * ~acting
        growth = (agents / next_agents)[copy] if settings.form == "authors" else 1.0
        future = bootstrap[copy] * next_value + decay * _sum_over_children(step, later, local)
        local = (reward + growth * future - value) * acting

        mean_value = _sum_by_copy(before, value * acting) / agents
        overall = (
            _sum_by_copy(before, reward) / agents
            + bootstrap * _sum_by_copy(before, next_value) / next_agents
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


def _by_group(
    rollout: Sequence[Transition], settings: RolloutSettings, groups: Array
) -> tuple[Array, Array]:
    advantages, targets = np.zeros((2, len(rollout), len(rollout[0].reward)), np.float32)
    for group in np.unique(groups):
        agents = np.flatnonzero(groups == group).tolist()
        own, rows = zip(*(take_agents_step(step, agents) for step in rollout), strict=True)
        results = advantages_and_targets(own, settings)
        advantages[:, rows[0]], targets[:, rows[0]] = (x.reshape(len(rollout), -1) for x in results)
    return advantages.ravel(), targets.ravel()


def _sum_over_children(step: Transition, later: Observation | None, values: Array) -> Array:
    """[rows], from `values` for the rows of `later`, the table in which the next step began."""
    after, children = step.next_observation, np.zeros(len(step.parent))
    if later is not None:  # copies that went on have the same rows in both tables
        children[after.running[after.copy]] = values[after.running[later.copy]]
    return np.bincount(step.parent, children, len(step.reward))


def _sum_by_copy(table: Observation, values: Array) -> Array:
    return np.bincount(table.copy, values, len(table.running))
