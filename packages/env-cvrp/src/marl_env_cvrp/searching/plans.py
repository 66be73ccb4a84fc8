"""Routes as linked lists, and the compiled steps that change them.

Nodes 1 to n are the customers. Node n + 1 + r is the depot as route r sees it, so that each route
is a ring. Nothing here holds a matrix for a large instance.
"""

from typing import NamedTuple

import numpy as np

from marl_core import Array, jit
from marl_env_cvrp.instances import Instance, Routes

# They allocate nothing, and counting references to their many arrays would take most of the time.
kernel = jit(_nrt=False, forceinline=True, nogil=True, error_model="numpy")

COST, BEST_COST = range(2)
USED, ABSENT, REMOVED, NEARBY, OPENED, UNSAVED, STAMP = range(7)
_ROUNDINGS = {"none": 0, "nearest": 1, "up": 2}


class Problem(NamedTuple):
    customers: int
    vehicles: int
    capacity: int
    allowance: float  # of a route's length plus service
    demands: Array  # [n + 1]
    mean_demand: float
    service: Array  # [n + 1]
    outward: Array  # [n + 1, n + 1], from and to; or empty, and then `points` give the distances
    inward: Array  # its transpose, so that a customer's legs both ways lie together
    points: Array  # [n + 1, 3]
    radius: float  # of the globe that they lie on; 0 for a plane
    rounding: int
    neighbours: Array  # [n + 1, count] customers, nearest first
    spacing: Array  # [n + 1]: how far apart customers lie around each, over the mean of that
    remoteness: Array  # [n + 1]: the distance from the depot, over its mean


class Plan(NamedTuple):
    following: Array  # [nodes]
    preceding: Array  # [nodes]
    onward: Array  # [nodes]: the leg to the following node
    route: Array  # [nodes]; -1 for a customer that is in none
    load: Array  # [routes]
    size: Array  # [routes]
    duration: Array  # [routes]: length plus service
    spare: Array  # [routes]: the empty ones come first
    best: Array  # [nodes]: `following` in the best plan so far
    unsaved: Array  # [nodes]: a list of those in which `best` may differ from `following`
    is_unsaved: Array  # [nodes] bool
    costs: Array  # COST and BEST_COST
    counts: Array  # USED routes, and the lengths of the lists here and in `Scratch`
    random: Array  # [1] uint64, the generator's state


def problem_of(instance: Instance, longest: float) -> Problem:
    """No leg counts as more than `longest`, so that a missing road costs no sum its precision."""
    outward = instance.distances.clip(max=longest) if instance.has_matrix else np.zeros((0, 0))
    inward = outward if np.array_equal(outward, outward.T) else outward.T.copy()
    neighbours, nodes = instance.neighbours, np.arange(instance.customers + 1)
    near = instance.legs(nodes, neighbours[:, min(10, neighbours.shape[1] - 1)]).clip(max=longest)
    far = instance.legs(0 * nodes, nodes).clip(max=longest)
    return Problem(
        customers=instance.customers,
        vehicles=min(instance.vehicles or instance.customers, instance.customers),
        capacity=int(instance.capacity),
        allowance=float(instance.allowance),
        demands=instance.demands.astype(np.int64),
        mean_demand=float(instance.demands[1:].mean()) or 1.0,
        service=instance.service.astype(float),
        outward=np.ascontiguousarray(outward, float),
        inward=np.ascontiguousarray(inward, float),
        points=instance.points,
        radius=instance.radius,
        rounding=_ROUNDINGS[instance.rounding],
        neighbours=neighbours,
        spacing=near / (near[1:].mean() or 1.0),
        remoteness=far / (far[1:].mean() or 1.0),
    )


def plan_of(problem: Problem, routes: Routes, seed: np.random.SeedSequence) -> Plan:
    """The routes may leave customers out."""
    n = problem.customers
    nodes = np.arange(2 * n + 1, dtype=np.int32)
    plan = Plan(
        following=nodes.copy(),
        preceding=nodes.copy(),
        onward=np.zeros(len(nodes)),
        route=(nodes - n - 1).clip(min=-1),
        load=np.zeros(n, np.int64),
        size=np.zeros(n, np.int64),
        duration=np.zeros(n),
        spare=np.arange(n)[::-1].copy(),
        best=nodes.copy(),
        unsaved=np.zeros(len(nodes), np.int32),
        is_unsaved=np.zeros(len(nodes), bool),
        costs=np.zeros(2),
        counts=np.zeros(7, np.int64),
        random=seed.generate_state(1, np.uint64) | np.uint64(1),
    )
    stops = [node for number, route in enumerate(routes) for node in (n + 1 + number, *route)]
    _chain(problem, plan, np.array(stops, np.int32))
    plan.counts[USED] = len(routes)
    plan.best[:], plan.costs[BEST_COST] = plan.following, plan.costs[COST]
    return plan


def routes_of(following: Array) -> Routes:
    """From a plan's `following`, or its `best`."""
    links, routes = following.tolist(), []
    for depot in range(len(links) // 2 + 1, len(links)):
        route, node = [], depot
        while (node := links[node]) != depot:
            route.append(node)
        routes += [route] * bool(route)
    return routes


@kernel
def uniform(plan: Plan) -> float:
    """In [0, 1), by Vigna's xorshift64*."""
    x = plan.random[0]
    x ^= x >> np.uint64(12)
    x ^= x << np.uint64(25)
    x ^= x >> np.uint64(27)
    plan.random[0] = x
    return float(np.int64((x * np.uint64(0x2545F4914F6CDD1D)) >> np.uint64(11))) * 2.0**-53


@kernel
def leg(problem: Problem, start: int, end: int) -> float:
    a, b = start * (start <= problem.customers), end * (end <= problem.customers)
    if len(problem.outward):
        return float(problem.outward[np.uint64(a), np.uint64(b)])
    points, square = problem.points, 0.0
    for axis in range(3):
        square += (points[np.uint64(a), axis] - points[np.uint64(b), axis]) ** 2
    length = np.sqrt(square)
    if problem.radius:
        length = 2 * problem.radius * np.arcsin(min(length / 2, 1.0))
    if problem.rounding == 1:
        return float(np.floor(length + 0.5))
    if problem.rounding == 2:
        return float(np.floor(length) + (a != b) if problem.radius else np.ceil(length))
    return float(length)


@kernel
def leg_into(problem: Problem, start: int, end: int) -> float:
    if len(problem.inward):
        return float(
            problem.inward[np.uint64(end), np.uint64(start * (start <= problem.customers))]
        )
    return leg(problem, start, end)


@kernel
def link(problem: Problem, plan: Plan, customer: int, after: int) -> None:
    route, following = plan.route[after], plan.following[after]
    into, onward = leg_into(problem, after, customer), leg(problem, customer, following)
    added = into + onward - plan.onward[after]
    plan.following[after] = plan.preceding[following] = customer
    plan.preceding[customer], plan.following[customer] = after, following
    plan.onward[after], plan.onward[customer], plan.route[customer] = into, onward, route
    _account(problem, plan, route, customer, 1, added)


@kernel
def unlink(problem: Problem, plan: Plan, customer: int) -> None:
    before, following = plan.preceding[customer], plan.following[customer]
    direct = leg(problem, before, following)
    added = direct - plan.onward[before] - plan.onward[customer]
    _account(problem, plan, plan.route[customer], customer, -1, added)
    plan.following[before], plan.preceding[following] = following, before
    plan.onward[before], plan.route[customer] = direct, -1


@kernel
def _account(
    problem: Problem, plan: Plan, route: int, customer: int, sign: int, added: float
) -> None:
    plan.size[route] += sign
    plan.load[route] += sign * problem.demands[customer]
    plan.duration[route] += added + sign * problem.service[customer]
    plan.costs[COST] += added


@kernel
def _chain(problem: Problem, plan: Plan, stops: Array) -> None:
    for place in range(1, len(stops)):
        if stops[place] <= problem.customers:
            link(problem, plan, stops[place], stops[place - 1])


@kernel
def mark_unsaved(plan: Plan, node: int) -> None:
    if not plan.is_unsaved[node]:
        plan.is_unsaved[node], plan.unsaved[plan.counts[UNSAVED]] = True, node
        plan.counts[UNSAVED] += 1


@kernel
def save_as_best(plan: Plan) -> None:
    for node in plan.unsaved[: plan.counts[UNSAVED]]:
        plan.best[node], plan.is_unsaved[node] = plan.following[node], False
    plan.counts[UNSAVED], plan.costs[BEST_COST] = 0, plan.costs[COST]
