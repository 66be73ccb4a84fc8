import numpy as np
from cvrp_samples import line

from marl_env_cvrp import Instance, savings_routes


def test_savings_joins_the_pairs_that_save_most():
    assert savings_routes(line([1, 1, 1, 1], 2)) == [[1, 2], [3, 4]]
    limited = line([1, 1, 1], 9, route_limit=8.0, service=np.array([0, 1.0, 1.0, 1.0]))
    assert savings_routes(limited) == [[1], [2, 3]]


def test_savings_never_turns_a_route_round_on_one_way_streets():
    weights = np.array([[0, 5, 5, 5], [5, 0, 50, 50], [5, 1, 0, 2], [5, 50, 50, 0]], float)
    instance = Instance(weights=weights, demands=np.array([0, 1, 1, 1]), capacity=9)
    assert savings_routes(instance) == [[2, 1], [3]]
