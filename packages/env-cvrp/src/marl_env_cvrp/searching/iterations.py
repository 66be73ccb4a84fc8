"""The compiled search: remove strings of customers, insert them again, and keep or undo that."""

from typing import NamedTuple

import numpy as np

from marl_core import Array
from marl_env_cvrp.searching.controls import Controls
from marl_env_cvrp.searching.plans import (
    ABSENT,
    BEST_COST,
    COST,
    NEARBY,
    OPENED,
    REMOVED,
    STAMP,
    USED,
    Plan,
    Problem,
    kernel,
    leg,
    leg_into,
    link,
    mark_unsaved,
    save_as_best,
    uniform,
    unlink,
)

_NEARBY_CUSTOMERS = 64  # of the seed. Only their routes, and the ruined ones, take customers
_LONG_ROUTE = 40  # customers. In a longer one, only the places beside a few neighbours are tried
_TRIED_NEIGHBOURS = 24
_MOST_SPARED = 200
_USUAL_PACKING_GAIN = 0.3  # allowed for when a rebuild is abandoned before its gain is known


class Scratch(NamedTuple):
    """What one iteration notes. The lists' lengths are in the plan's `counts`."""

    removed: Array  # [n]: the absent customers, and then those that were removed, in turn
    order: Array  # [n]: the same, in the order of insertion
    keys: Array  # [n], which give that order
    was_after: Array  # [n + 1]: each one's predecessor when it was removed
    was_in: Array  # [n + 1]: and its route
    nearby: Array  # [routes]: those that may take customers
    listed: Array  # [routes]: the stamp of the iteration that last listed each
    ruined: Array  # [routes]: and that last ruined it
    old_load: Array  # [routes], of the listed ones
    old_duration: Array
    absences: Array  # [n + 1]: for how many iterations each customer has been in no route


def scratch_for(problem: Problem) -> Scratch:
    kinds = {"keys": float, "old_duration": float}
    return Scratch(
        *(np.zeros(problem.customers + 1, kinds.get(f, np.int64)) for f in Scratch._fields)
    )


@kernel
def improve(
    problem: Problem, plan: Plan, notes: Scratch, controls: Controls, iterations: int
) -> int:
    """Simulated annealing. It gives how many of the iterations changed the cost."""
    changes = 0
    for _ in range(iterations):
        seed, before = 1 + int(uniform(plan) * problem.customers), plan.costs[COST]
        temperature = controls.temperature * problem.remoteness[seed] ** controls.locality
        limit = before - temperature * np.log(1 - uniform(plan))
        credit = controls.packing * temperature
        _ruin(problem, plan, notes, controls, seed)
        hopeless = limit + max(credit, 0.0) * _USUAL_PACKING_GAIN
        placed = _recreate(problem, plan, notes, controls, seed, hopeless)
        if (
            placed == plan.counts[REMOVED]
            and plan.costs[COST] < limit + credit * _packing_gain(problem, plan, notes)
            and _within_limit(problem, plan, notes)
        ):
            _keep(problem, plan, notes)
            changes += abs(plan.costs[COST] - before) > 1e-12 * before
            if plan.costs[COST] < plan.costs[BEST_COST]:
                save_as_best(plan)
        else:
            _undo(problem, plan, notes, before)
    return changes


@kernel
def place_absent(
    problem: Problem, plan: Plan, notes: Scratch, controls: Controls, iterations: int
) -> None:
    """SISR's fleet minimisation: keep a change if those left out have been absent less often."""
    for _ in range(iterations):
        absent, before = plan.counts[ABSENT], plan.costs[COST]
        if not absent:
            break
        seed = 1 + int(uniform(plan) * problem.customers)
        if uniform(plan) < 0.5:
            seed = notes.removed[int(uniform(plan) * absent)]
        _ruin(problem, plan, notes, controls, seed)
        for customer in range(1, problem.customers + 1):  # room anywhere is welcome
            _list(plan, notes, plan.route[customer])
        left = plan.counts[REMOVED] - _recreate(problem, plan, notes, controls, seed, np.inf)
        gain = 0
        for place in range(plan.counts[REMOVED]):
            customer = notes.removed[place]
            gain += notes.absences[customer] * ((place < absent) - (plan.route[customer] < 0))
        cheap = plan.costs[COST] < before - controls.temperature * np.log(1 - uniform(plan))
        if (
            left < absent or gain > 0 or (gain == 0 and left == absent and cheap)
        ) and _within_limit(problem, plan, notes):
            _keep(problem, plan, notes)
        else:
            _undo(problem, plan, notes, before)
        for customer in notes.removed[: plan.counts[ABSENT]]:
            notes.absences[customer] += 1
    save_as_best(plan)


@kernel
def _list(plan: Plan, notes: Scratch, route: int) -> None:
    if route >= 0 and notes.listed[route] != plan.counts[STAMP]:
        notes.listed[route], notes.nearby[plan.counts[NEARBY]] = plan.counts[STAMP], route
        plan.counts[NEARBY] += 1
        notes.old_load[route] = plan.load[route]
        notes.old_duration[route] = plan.duration[route]


@kernel
def _ruin(problem: Problem, plan: Plan, notes: Scratch, controls: Controls, seed: int) -> None:
    """Remove a string from each of the first few routes that lie around the seed."""
    counts = plan.counts
    counts[STAMP] += 1
    counts[REMOVED], counts[NEARBY], counts[OPENED] = counts[ABSENT], 0, 0
    longest = min(controls.longest_string, problem.customers / counts[USED])
    most = max(4 * controls.removals / (1 + longest), controls.fewest_strings)
    strings = max(
        int(controls.fewest_strings + uniform(plan) * (most - controls.fewest_strings)), 1
    )
    for place, customer in enumerate(problem.neighbours[seed]):
        if not strings and place >= _NEARBY_CUSTOMERS:
            break
        route = plan.route[customer]
        _list(plan, notes, route)
        if strings and route >= 0 and notes.ruined[route] != counts[STAMP]:
            notes.ruined[route], strings = counts[STAMP], strings - 1
            length = int(1 + uniform(plan) * min(plan.size[route], longest))
            _remove_string(problem, plan, notes, controls, customer, min(length, plan.size[route]))


@kernel
def _remove_string(
    problem: Problem, plan: Plan, notes: Scratch, controls: Controls, customer: int, length: int
) -> None:
    """Half the time the string is wider, and spares a stretch inside it."""
    route, spared, gap_at = plan.route[customer], 0, length
    if 1 < length < plan.size[route] and uniform(plan) < 0.5:
        spared = 1 + int(np.log(1 - uniform(plan)) / np.log1p(-controls.split_stop))
        spared = min(spared, plan.size[route] - length, _MOST_SPARED)
        gap_at = 1 + int(uniform(plan) * (length - 1))
    width, behind, ahead = length + spared, 0, 0
    node = plan.preceding[customer]
    while behind < width - 1 and node <= problem.customers:
        node, behind = plan.preceding[node], behind + 1
    node = plan.following[customer]
    while ahead < width - 1 and node <= problem.customers:
        node, ahead = plan.following[node], ahead + 1
    least, node = width - 1 - ahead, customer
    for _ in range(least + int(uniform(plan) * (behind - least + 1))):
        node = plan.preceding[node]
    for place in range(width):
        following = plan.following[node]
        if not gap_at <= place < gap_at + spared:
            notes.removed[plan.counts[REMOVED]] = node
            notes.was_after[node], notes.was_in[node] = plan.preceding[node], route
            plan.counts[REMOVED] += 1
            unlink(problem, plan, node)
        node = following


@kernel
def _sort_removed(problem: Problem, plan: Plan, notes: Scratch, controls: Controls) -> None:
    """At random, by falling demand, farthest from the depot first, or nearest first."""
    draw = uniform(plan) * (1 + controls.by_demand + controls.far_first + controls.near_first)
    for count in range(plan.counts[REMOVED]):
        customer, key = notes.removed[count], uniform(plan)
        if draw < controls.by_demand:
            key -= problem.demands[customer]
        elif draw < controls.by_demand + controls.far_first:
            key = -problem.remoteness[customer]
        elif draw < controls.by_demand + controls.far_first + controls.near_first:
            key = problem.remoteness[customer]
        place = count
        while place and notes.keys[place - 1] > key:
            notes.keys[place], notes.order[place] = notes.keys[place - 1], notes.order[place - 1]
            place -= 1
        notes.keys[place], notes.order[place] = key, customer


@kernel
def _recreate(
    problem: Problem, plan: Plan, notes: Scratch, controls: Controls, seed: int, hopeless: float
) -> int:
    """It gives how many customers it placed. Past a `hopeless` cost, it places no more."""
    _sort_removed(problem, plan, notes, controls)
    placed = 0
    for customer in notes.order[: plan.counts[REMOVED]]:
        after = _best_place(problem, plan, notes, controls, customer, problem.spacing[seed])
        if after:
            link(problem, plan, customer, after)
            placed += 1
        if plan.costs[COST] > hopeless or not (after or plan.counts[ABSENT]):
            break
    return placed


@kernel
def _best_place(
    problem: Problem, plan: Plan, notes: Scratch, controls: Controls, customer: int, spacing: float
) -> int:
    """The node to follow, which may be a spare route's depot; or 0 if the customer fits nowhere."""
    n, counts = problem.customers, plan.counts
    least, best = np.inf, 0
    for route in notes.nearby[: counts[NEARBY]]:
        room = problem.capacity - plan.load[route] - problem.demands[customer]
        if room < 0:
            continue
        bias = spacing * (
            _room_bias(problem, controls, room)
            + controls.former_route * (route == notes.was_in[customer])
            + controls.ruined_route * (notes.ruined[route] == counts[STAMP])
        )
        slack = problem.allowance - plan.duration[route] - problem.service[customer]
        added, after = _cheapest_in(
            problem, plan, controls, customer, route, min(least - bias, slack)
        )
        if after:
            least, best = added + bias, after
    if counts[USED] + counts[OPENED] < problem.vehicles:
        trip = leg_into(problem, 0, customer) + leg(problem, customer, 0)
        if (
            trip
            + spacing * _room_bias(problem, controls, problem.capacity - problem.demands[customer])
            < least
        ):
            route = plan.spare[n - 1 - counts[USED] - counts[OPENED]]
            counts[OPENED] += 1
            _list(plan, notes, route)
            return int(n + 1 + route)
    return best


@kernel
def _room_bias(problem: Problem, controls: Controls, room: int) -> float:
    return (
        controls.tight_fit * room / (room + problem.mean_demand)
        + controls.roomy * room / problem.capacity
    )


@kernel
def _cheapest_in(
    problem: Problem, plan: Plan, controls: Controls, customer: int, route: int, bound: float
) -> tuple[float, int]:
    """The least added length within `bound`, and the node to follow; or 0. It blinks at a few."""
    node = depot = problem.customers + 1 + route
    best = 0
    if plan.size[route] <= _LONG_ROUTE:
        for _ in range(plan.size[route] + 1):
            added = _detour(problem, plan, customer, node)
            if added <= bound and uniform(plan) >= controls.blink:
                bound, best = added, node
            node = plan.following[np.uint64(node)]
        return bound, best
    near = problem.neighbours[customer]
    for place in range(-1, min(_TRIED_NEIGHBOURS, len(near))):
        neighbour = depot if place < 0 else near[place]
        for side in range(2 if plan.route[neighbour] == route else 0):
            node = plan.preceding[neighbour] if side else neighbour
            added = _detour(problem, plan, customer, node)
            if added <= bound and uniform(plan) >= controls.blink:
                bound, best = added, node
    return bound, best


@kernel
def _detour(problem: Problem, plan: Plan, customer: int, after: int) -> float:
    at = np.uint64(after)  # unsigned, so that numba doesn't test for a negative index
    both = leg_into(problem, after, customer) + leg(problem, customer, plan.following[at])
    return float(both - plan.onward[at])


@kernel
def _packing_gain(problem: Problem, plan: Plan, notes: Scratch) -> float:
    """The rise in Σ (load / capacity)², which is largest where some routes are all but empty."""
    gain = 0.0
    for route in notes.nearby[: plan.counts[NEARBY]]:
        gain += float(plan.load[route] - notes.old_load[route]) * (
            plan.load[route] + notes.old_load[route]
        )
    return gain / float(problem.capacity) ** 2


@kernel
def _within_limit(problem: Problem, plan: Plan, notes: Scratch) -> bool:
    """Summed afresh: without the triangle inequality, even a removal can lengthen a route."""
    if problem.allowance == np.inf:
        return True
    for route in notes.nearby[: plan.counts[NEARBY]]:
        if plan.duration[route] != notes.old_duration[route]:
            node = problem.customers + 1 + route
            duration = plan.onward[node]
            for _ in range(plan.size[route]):
                node = plan.following[node]
                duration += plan.onward[node] + problem.service[node]
            plan.duration[route] = duration
            if duration > problem.allowance:
                return False
    return True


@kernel
def _keep(problem: Problem, plan: Plan, notes: Scratch) -> None:
    counts, absent = plan.counts, 0
    for place in range(counts[REMOVED]):
        customer = notes.removed[place]
        mark_unsaved(plan, customer)
        mark_unsaved(plan, notes.was_after[customer])
        mark_unsaved(plan, plan.preceding[customer])
        if plan.route[customer] < 0:
            notes.removed[absent], absent = customer, absent + 1
    counts[ABSENT] = absent
    counts[USED] += counts[OPENED]
    for route in notes.nearby[: counts[NEARBY]]:
        if not plan.size[route]:
            plan.spare[problem.customers - counts[USED]] = route
            counts[USED] -= 1


@kernel
def _undo(problem: Problem, plan: Plan, notes: Scratch, cost: float) -> None:
    for customer in notes.removed[: plan.counts[REMOVED]]:
        if plan.route[customer] >= 0:
            unlink(problem, plan, customer)
    for place in range(plan.counts[REMOVED] - 1, plan.counts[ABSENT] - 1, -1):
        link(problem, plan, notes.removed[place], notes.was_after[notes.removed[place]])
    for route in notes.nearby[: plan.counts[NEARBY]]:  # without the rounding of going and returning
        plan.duration[route] = notes.old_duration[route]
    plan.costs[COST] = cost
