"""Clarke and Wright's parallel savings algorithm."""

import numpy as np

from marl_core import Array, jit
from marl_env_cvrp.instances import Instance, Routes


def savings_routes(instance: Instance) -> Routes:
    """Build routes by Clarke and Wright's savings algorithm.

    Join routes end to end, by falling d(i, 0) + d(0, j) − d(i, j), wherever they fit.

    A large instance has only the pairs of near neighbours. The size of the fleet is not heeded.
    """
    nodes = np.arange(len(instance.demands))
    others = nodes[None] if instance.has_matrix else instance.neighbours
    between = instance.distances if instance.has_matrix else instance.legs(nodes[:, None], others)
    symmetric = instance.weights is None or np.array_equal(between, between.T)
    saved = (
        instance.legs(nodes, 0 * nodes)[:, None] + instance.legs(0 * nodes, nodes)[others] - between
    )
    once = symmetric and instance.has_matrix
    tails, places = np.nonzero(
        (saved > 0) & (nodes[:, None] < others if once else nodes[:, None] != others)
    )
    heads, saved = np.broadcast_to(others, saved.shape)[tails, places], saved[tails, places]
    order = np.argsort(-saved, kind="stable")
    following, first = _join(
        tails[order],
        heads[order].astype(np.int64),
        saved[order].astype(float),
        instance.demands.astype(np.int64),
        instance.capacity,
        instance.round_trips().astype(float),
        instance.allowance,
        symmetric,
    )
    routes = []
    for customer in np.unique(first[1:]).tolist():
        routes.append([customer])
        while customer := int(following[customer]):
            routes[-1].append(customer)
    return routes


@jit()
def _join(
    tails: Array,
    heads: Array,
    saved: Array,
    load: Array,
    capacity: int,
    used: Array,
    allowance: float,
    reversible: bool,
) -> tuple[Array, Array]:
    """Each customer's successor, and its route's first, under which `load` and `used` are kept."""
    nodes = len(load)
    following, first = np.zeros(nodes, np.int64), np.arange(nodes)
    for pair in range(len(saved)):
        tail, head = tails[pair], heads[pair]
        a, b = first[tail], first[head]
        joint_load, joint_used = load[a] + load[b], used[a] + used[b] - saved[pair]
        if a == b or joint_load > capacity or joint_used > allowance:
            continue
        turn_a, turn_b = following[tail] != 0, head != b
        if (turn_a or turn_b) and not reversible:
            continue
        if (turn_a and tail != a) or (turn_b and following[head]):
            continue  # one of them is in the middle of its route
        if turn_a:
            a = _reverse(following, a)
        if turn_b:
            _reverse(following, b)
        following[tail] = head
        load[a], used[a] = joint_load, joint_used
        node = a
        while node:
            first[node], node = a, following[node]
    return following, first


@jit()
def _reverse(following: Array, node: int) -> int:
    """Turn round the route that starts at `node`, and give its new start."""
    previous = 0
    while node:
        following[node], previous, node = previous, node, following[node]
    return previous
