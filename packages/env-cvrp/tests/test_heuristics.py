import pytest

import marl_core
from marl_core import make_env
from marl_env_cvrp import savings_routes, tour_cost


def test_the_heuristics_rank_as_expected_and_savings_plays_its_plan():
    results = [
        marl_core.evaluate(policy, env="cvrp", episodes=20)
        for policy in ("savings", "nearest-neighbour", "random")
    ]
    assert results[0].metrics["cost"] < results[1].metrics["cost"] < results[2].metrics["cost"]
    for seed, episode in zip(results[0].seeds, results[0].per_episode, strict=True):
        instance = make_env("cvrp").instance(seed)
        assert episode["cost"] == pytest.approx(tour_cost(instance, savings_routes(instance)))
