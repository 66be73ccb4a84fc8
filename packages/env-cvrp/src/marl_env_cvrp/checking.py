"""Costing and checking routes in plain Python. It shares no code with what builds them."""

import math
from collections import Counter
from itertools import pairwise

from marl_env_cvrp.instances import Instance, Routes

_TOLERANCE = 1e-9


def tour_cost(instance: Instance, routes: Routes) -> float:
    """Return the total length of the routes. Service times cost nothing."""
    return math.fsum(_leg(instance, *leg) for route in routes for leg in pairwise([0, *route, 0]))


def faults(instance: Instance, routes: Routes) -> list[str]:
    """List what makes the routes infeasible. The list is empty if they are feasible."""
    visits = Counter(customer for route in routes for customer in route)
    everyone = range(1, instance.customers + 1)
    if strangers := [customer for customer in visits if customer not in everyone]:
        return [f"customers are numbered 1 to {len(everyone)}, but it has {_listed(strangers)}"]
    found = []
    if missing := [customer for customer in everyone if not visits[customer]]:
        found.append(f"no route serves {_listed(missing)}")
    if repeated := [customer for customer in everyone if visits[customer] > 1]:
        found.append(f"it serves {_listed(repeated)} more than once")
    if instance.vehicles and (used := sum(map(bool, routes))) > instance.vehicles:
        found.append(f"it has {used} routes, for a fleet of {instance.vehicles}")
    for number, route in enumerate(routes, 1):
        load = sum(int(instance.demands[customer]) for customer in route)
        if load > instance.capacity:
            found.append(
                f"route {number} carries {load}, above the capacity of {instance.capacity}"
            )
        taken = tour_cost(instance, [route]) + math.fsum(instance.service[route])
        if taken > instance.route_limit * (1 + _TOLERANCE):
            found.append(
                f"route {number} takes {taken:.10g}, above the limit of {instance.route_limit:.10g}"
            )
    return found


def _leg(instance: Instance, start: int, end: int) -> float:
    if instance.weights is not None:
        length = float(instance.weights[start, end])
    elif instance.angles is not None:
        (north, east), (other_north, other_east) = instance.angles[[start, end]].tolist()
        across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
        haversine = math.sin((north - other_north) / 2) ** 2 + across
        length = 2 * instance.radius * math.asin(math.sqrt(min(haversine, 1)))
    else:
        assert instance.coordinates is not None
        dx, dy = instance.coordinates[start] - instance.coordinates[end]
        length = math.sqrt(dx * dx + dy * dy)  # as TSPLIB has it, which matters at exact halves
    if instance.rounding == "up":
        return int(length + 1) * (start != end) if instance.radius else math.ceil(length)
    return math.floor(length + 0.5) if instance.rounding == "nearest" else length


def _listed(customers: list[int]) -> str:
    rest = f" and {len(customers) - 5} more" if len(customers) > 5 else ""
    return f"customer{'s' * (len(customers) > 1)} {', '.join(map(str, customers[:5]))}{rest}"
