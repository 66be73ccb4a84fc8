import numpy as np
import pytest
from attrs import evolve

from marl_env_cvrp import faults, savings_routes, search, solve_files, tour_cost, verify_files
from marl_env_cvrp.generators import uniform


def test_route_limits_hold_through_polishing(public, tmp_path):
    solve_files([public / "CMT6.vrp"], out=tmp_path / "out", seconds=0.1)
    verdict = verify_files(public / "CMT6.vrp", tmp_path / "out" / "CMT6.sol")
    assert (verdict.valid, verdict.rounding) == (True, "none")


@pytest.mark.parametrize("scale", [1e-3, 1e9])
def test_search_improves_routes_at_any_scale(scale):
    instance = uniform(np.random.default_rng(0), 30)
    instance = evolve(instance, coordinates=scale * instance.coordinates)
    alone = [[customer] for customer in range(1, 31)]
    routes = search(instance, 0.2, alone)
    assert faults(instance, routes) == []
    assert tour_cost(instance, routes) < 1.2 * tour_cost(instance, savings_routes(instance))


def test_a_missing_road_does_not_blind_the_search():
    instance = uniform(np.random.default_rng(0), 30)
    weights = instance.distances.copy()
    weights[1, 2] = 1e12
    instance = evolve(instance, weights=weights)
    routes = search(instance, 0.2, [[customer] for customer in range(1, 31)])
    assert tour_cost(instance, routes) < 1.2 * tour_cost(instance, savings_routes(instance))
