import numpy as np
import pytest
from attrs import evolve
from cvrp_samples import line
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_env_cvrp import faults, instances, savings_routes, search, tour_cost
from marl_env_cvrp.generators import uniform, varied
from marl_env_cvrp.loading import load
from marl_env_cvrp.searching import plans
from marl_env_cvrp.searching.annealing import Annealing
from marl_env_cvrp.searching.controls import SETTINGS, controls_of, tuned_settings
from marl_env_cvrp.searching.driving import Budget, run_search

KINDS = ("plain", "rounded", "up", "globe", "geo", "one-way", "limited one-way", "one route")


def drawn(kind, rng, size):
    instance = varied(rng, size)
    free = evolve(instance, route_limit=np.inf, coordinates=100 * instance.coordinates)
    weights = free.distances * rng.uniform(0.2, 3, free.distances.shape)
    globe = evolve(free, angles=instance.coordinates - 0.5, radius=600.0)
    one_way = evolve(free, weights=weights, service=np.append(0, rng.uniform(0, 9, size)))
    return {
        "plain": instance,
        "rounded": evolve(free, rounding="nearest"),
        "up": evolve(free, rounding="up"),
        "globe": globe,
        "geo": evolve(globe, rounding="up"),
        "one-way": one_way,
        "limited one-way": evolve(one_way, route_limit=1.1 * one_way.round_trips().max()),
        "one route": evolve(free, capacity=10**12),
    }[kind]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.sampled_from(KINDS),
    st.integers(0, 10**6),
    st.integers(1, 90),
    st.booleans(),
    st.integers(-1, 1),
)
def test_plans_stay_feasible_and_the_running_cost_is_the_true_one(kind, seed, size, matrix, spare):
    rng = np.random.default_rng(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instances, "_LARGEST_MATRIX", 100 * matrix)
        instance = drawn(kind, rng, size)
        start = savings_routes(instance)
        instance = evolve(instance, vehicles=None if spare > 0 else max(len(start) + spare, 1))
        one = Annealing(instance, start, np.random.SeedSequence(seed))
    for progress in np.linspace(0, 1, 6):
        one.advance(150, rng.uniform(-1, 1, SETTINGS), progress)
        current = plans.routes_of(one.plan.following)
        assert one.cost == pytest.approx(tour_cost(instance, current), rel=1e-9)
        assert [
            f for f in faults(instance, current) if one.is_feasible or "no route" not in f
        ] == []
    if best := one.best_routes():
        assert faults(instance, best) == []
        assert one.best_cost == pytest.approx(tour_cost(instance, best), rel=1e-9)
    if spare >= 0:
        assert one.best_cost <= tour_cost(instance, start) * (1 + 1e-9)


def found(instance, start=None, **budget):
    return run_search(instance, start or savings_routes(instance), Budget(**budget)).routes


@pytest.mark.parametrize("name", ["A-n32-k5", "E-n13-k4", "CMT6"])
def test_small_public_files_are_solved_to_their_optimum(public, name):
    instance, best = load(public / f"{name}.vrp")
    assert tour_cost(instance, found(instance, iterations=100_000)) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("scale", [1e-3, 1e9])
def test_search_improves_routes_at_any_scale_and_despite_a_missing_road(scale):
    instance = uniform(np.random.default_rng(0), 30)
    weights = scale * instance.distances
    weights[1, 2] = 1e13
    instance = evolve(instance, weights=weights)
    routes = found(instance, [[customer] for customer in range(1, 31)], iterations=5_000)
    assert tour_cost(instance, routes) < tour_cost(instance, savings_routes(instance))


@pytest.mark.parametrize("workers", [1, 2])
def test_iterations_and_a_seed_repeat_exactly(workers):
    instance = uniform(np.random.default_rng(0), 200)
    first, again, other = (
        found(instance, iterations=45_000, seed=s, workers=workers) for s in (1, 1, 2)
    )
    assert first == again != other


def test_a_tight_fleet_is_fitted_and_an_impossible_one_is_not():
    tight = line([6, 3, 3, 4, 4], 10, vehicles=2)
    assert len(savings_routes(tight)) == 3
    assert faults(tight, found(tight)) == []
    assert search(line([6, 6, 6], 10, vehicles=2), 0) is None


def test_ctrl_c_keeps_the_best_so_far():
    def interrupt(share, cost):
        if share > 0.01:
            raise KeyboardInterrupt

    instance = uniform(np.random.default_rng(0), 50)
    start = [[customer] for customer in range(1, 51)]
    outcome = run_search(instance, start, Budget(iterations=10**6), interrupt)
    assert (outcome.interrupted, outcome.iterations) == (True, 11_000)
    assert tour_cost(instance, outcome.routes) < tour_cost(instance, start) / 2


def test_a_large_instance_holds_no_matrix():
    instance = uniform(np.random.default_rng(0), 3_000)
    assert faults(instance, found(instance, iterations=2_000)) == []
    assert "distances" not in vars(instance)


def test_settings_give_the_published_and_the_tuned_controls():
    published = controls_of(np.zeros(SETTINGS), 1.0, 100)
    assert (published.temperature, published.removals, published.roomy) == pytest.approx((6, 10, 0))
    tuned = controls_of(tuned_settings(0, 10), 0, 100)
    assert (tuned.temperature, tuned.split_stop, tuned.roomy) == pytest.approx((230, 0.0014, -46))
