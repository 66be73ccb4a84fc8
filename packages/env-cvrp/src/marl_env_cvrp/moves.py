"""The rules of building a tour, compiled. Action 0 is the depot, and n + 1 is regret."""

from typing import NamedTuple

import numpy as np

from marl_core import Array, jit


class Problems(NamedTuple):
    """Instances, padded to one size."""

    customers: Array  # [copies] int
    capacity: Array  # [copies] int
    allowance: Array  # [copies]
    demands: Array  # [copies, nodes] int
    service: Array  # [copies, nodes]
    distances: Array  # [copies, nodes, nodes]


class Tours(NamedTuple):
    """Rollouts in progress. Each is [copies, rollouts] unless it says."""

    first: Array  # the customer that the rollout must start with
    active: Array
    taken: Array  # how many actions
    at: Array
    load: Array  # of the current route
    used: Array  # the current route's length and service times
    cost: Array
    left: Array  # customers to serve
    regrets: Array
    before: Array  # [copies, rollouts, 3]: `at`, `used` and `cost` before the latest pick
    served: Array  # [copies, rollouts, nodes] bool
    actions: Array  # [copies, rollouts, horizon]


@jit()
def advance(problems: Problems, tours: Tours, actions: Array) -> None:
    """Make each active rollout's action, [copies, rollouts], which must be legal."""
    _, active, taken, at, load, used, cost, left, regrets, before, served, history = tours
    for copy, row in np.ndindex(*actions.shape):
        if not active[copy, row]:
            continue
        action, here = actions[copy, row], at[copy, row]
        history[copy, row, taken[copy, row]] = action
        taken[copy, row] += 1
        if action > problems.customers[copy]:
            served[copy, row, here] = False
            left[copy, row] += 1
            regrets[copy, row] += 1
            load[copy, row] -= problems.demands[copy, here]
            at[copy, row] = before[copy, row, 0]
            used[copy, row], cost[copy, row] = before[copy, row, 1], before[copy, row, 2]
            continue
        before[copy, row, 0] = here
        before[copy, row, 1], before[copy, row, 2] = used[copy, row], cost[copy, row]
        at[copy, row] = action
        cost[copy, row] += problems.distances[copy, here, action]
        if action == 0:
            load[copy, row], used[copy, row] = 0, 0.0
            active[copy, row] = left[copy, row] > 0
        else:
            served[copy, row, action] = True
            left[copy, row] -= 1
            load[copy, row] += problems.demands[copy, action]
            used[copy, row] += problems.distances[copy, here, action]
            used[copy, row] += problems.service[copy, action]


@jit()
def legal_actions(problems: Problems, tours: Tours, regret: bool) -> Array:
    """[copies, rollouts, nodes + 1] bool. A finished rollout has only the depot."""
    customers, capacity, allowance, demands, service, distances = problems
    first, active, taken, at, load, used, _, _, _, _, served, history = tours
    copies, rollouts, nodes = served.shape
    mask = np.zeros((copies, rollouts, nodes + 1), np.bool_)
    for copy, row in np.ndindex(copies, rollouts):
        count, time, here = customers[copy], taken[copy, row], at[copy, row]
        if not active[copy, row] or time < 2:
            mask[copy, row, first[copy, row] if active[copy, row] and time else 0] = True
            continue
        mask[copy, row, 0] = here != 0
        room = capacity[copy] - load[copy, row]
        for node in range(1, count + 1):
            mask[copy, row, node] = (not served[copy, row, node]) & (demands[copy, node] <= room)
        if allowance[copy] < np.inf:
            for node in range(1, count + 1):
                there = used[copy, row] + distances[copy, here, node] + service[copy, node]
                mask[copy, row, node] &= there + distances[copy, node, 0] <= allowance[copy]
        last, earlier = history[copy, row, time - 1], history[copy, row, time - 2]
        if last > count:
            mask[copy, row, earlier] = False  # the erased customer, for this one decision
        elif regret:
            mask[copy, row, count + 1] = time >= 4 and last > 0 and 0 < earlier <= count
    return mask
