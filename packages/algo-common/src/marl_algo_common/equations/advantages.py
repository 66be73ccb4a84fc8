"""Generalised advantage estimation for agents that may split.

With P summing over a row's children: δ = r + γ P(V′) − V, and A = δ + γλ P(A′). In a fixed
team each row is its own only child, and this is the usual GAE. A second, scalar GAE runs on
each copy's reward and value for each of its rows. The dead count among those, so a fixed team's
is the team's own GAE over a constant, and losing a member changes nobody's pay.
"""

from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import ge, le

from marl_algo_common.settings import usual
from marl_core import Array, Transition, setting


@frozen(kw_only=True)
class RolloutSettings:
    """Settings of the buffer `rollout`, such as the discount and GAE's λ."""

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
    table: Transition, copies: int, settings: RolloutSettings, groups: Array | None = None
) -> tuple[Array, Array]:
    """Both are [rows], and zero where a row did not act.

    `table` holds consecutive steps of so many `copies`, end to end. Given each agent's group,
    [agents], a fixed team's groups count as teams of their own.
    """
    before, after, gamma = table.observation, table.next_observation, settings.discount
    acting, value, next_value = before.acting, table.extras["value"], table.extras["next_value"]
    decay, weight, count = gamma * settings.trace_decay, settings.global_weight, 1
    team, next_team = before.copy, after.copy  # each row's, with every step's teams apart
    if groups is not None and (count := int(groups.max()) + 1) > 1:
        team = next_team = team * count + np.resize(groups, len(team))
    agents, next_agents = np.bincount(team), np.bincount(next_team)
    bootstrap = gamma * (~table.terminated).repeat(count)

    # Copies that go on have the same rows in one step's next table and the next step's table.
    went_on = np.concatenate([np.zeros(copies, bool), after.running[:-copies]])
    parent = np.full(len(acting), -1)
    inherits = went_on[before.copy]
    parent[inherits] = table.parent[after.running[after.copy]][: inherits.sum()]
    firsts = np.searchsorted(before.copy, np.arange(0, len(went_on) + 1, copies))

    reward = table.reward.astype(float)
    if reward[~acting].any():  # what is paid after an agent has left counts for its last action
        owed = _backward_sums(reward * ~acting, gamma * ~acting, parent, firsts)
        reward += gamma * np.bincount(parent[inherits], owed[inherits], len(reward))
    reward *= acting
    growth = (agents / next_agents)[team] if settings.form == "authors" else 1.0
    delta = (reward + growth * bootstrap[team] * next_value - value) * acting
    local = _backward_sums(delta, decay * growth * acting, parent, firsts)

    mean_value = np.bincount(team, value * acting) / agents
    overall: Array = np.zeros(len(agents))
    if weight:
        delta = (
            np.bincount(team, reward) / agents
            + bootstrap * np.bincount(team, next_value) / next_agents
        )
        teams = np.arange(len(agents))
        earlier = np.where(went_on.repeat(count), teams - copies * count, -1)
        starts = np.arange(0, len(teams) + 1, copies * count)
        overall = _backward_sums(delta - mean_value, np.full(len(teams), decay), earlier, starts)
    if settings.form == "authors":
        target = (1 - weight) * (local + value) + weight * (overall + mean_value)[team]
        advantage = target - value
    else:
        target, advantage = local + value, (1 - weight) * local + weight * overall[team]
    return (advantage * acting).astype(np.float32), (target * acting).astype(np.float32)


def _backward_sums(terms: Array, factors: Array, parent: Array, firsts: Array) -> Array:
    """x = terms + factors · Σ x over a row's children, from the last step to the first.

    All but `firsts`, where each step's rows begin, are [rows]. A row without a parent has −1.
    """
    sums, bounds = np.append(terms, 0.0), firsts.tolist()  # the spare one takes what has no parent
    shares = factors[parent]
    for start, stop in zip(bounds[-2:0:-1], bounds[:1:-1], strict=True):
        np.add.at(sums, parent[start:stop], shares[start:stop] * sums[start:stop])
    return sums[:-1]
