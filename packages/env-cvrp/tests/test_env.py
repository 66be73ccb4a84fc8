import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import marl_core
from marl_core import UsageError, make_env, random_actions
from marl_env_cvrp import Instance, faults, savings_routes, tour_cost
from marl_env_cvrp.construction import Construction, replay
from marl_env_cvrp.generators import uniform, varied

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def scalar_model(instance, first, actions, regret):
    """The legal actions after these, and the tour so far."""
    n, tour = instance.customers, []
    for action in actions:
        tour = tour[:-1] if action == n + 1 else [*tour, action]
    if len(actions) < 2 or (tour[-1] == 0 and len(set(tour)) == n + 1):
        return {first if len(actions) == 1 else 0}, tour
    route = list(itertools.takewhile(bool, tour[::-1]))[::-1]
    legal = {j for j in range(1, n + 1) if j not in tour and fits(instance, [*route, j])}
    legal |= {0} if route else set()
    legal -= {actions[-2]} if actions[-1] == n + 1 else set()
    undoable = regret and len(actions) >= 4 and all(1 <= a <= n for a in actions[-2:])
    return legal | ({n + 1} if undoable else set()), tour


def fits(instance, route):
    used = tour_cost(instance, [route]) + instance.service[route].sum()
    return instance.demands[route].sum() <= instance.capacity and used <= instance.allowance


@quick
@given(
    seed=st.integers(0, 2**31),
    customers=st.integers(1, 9),
    kind=st.sampled_from(
        [
            {},
            {"capacity": 9},
            {"route_limit": 3.3, "service_time": 0.4},
            {"generator": "varied", "min_customers": 1},
        ]
    ),
    regret=st.booleans(),
    eager=st.booleans(),
)
def test_play_agrees_with_a_scalar_model(seed, customers, kind, regret, eager):
    env = make_env("cvrp", 2, {"customers": customers, "regret": regret, **kind})
    rng, instances = np.random.default_rng(seed), [env.instance(seed), env.instance(seed + 1)]
    tables = [env.reset({0: seed, 1: seed + 1})]
    regrets = np.array([i.customers + 1 for i in instances])[tables[0].copy]
    rows, played, returns = np.arange(len(regrets)), [], 0
    while tables[-1].running.any():
        actions = random_actions(env.spec, tables[-1], rng)
        played.append(np.where(eager & tables[-1].mask[rows, regrets], regrets, actions))
        step = env.step(played[-1])
        tables.append(step.observation)
        returns += step.reward

    for row in np.flatnonzero(tables[0].active):
        copy, start = divmod(row, customers)
        instance = instances[copy]
        actions = [a[row] for a, table in zip(played, tables, strict=False) if table.active[row]]
        assert len(actions) <= max(3, 4 * instance.customers - 3)
        for time in range(len(actions) + 1):
            legal, tour = scalar_model(instance, start + 1, actions[:time], regret)
            assert legal
            assert set(np.flatnonzero(tables[time].mask[row])) == legal
            if time and actions[time - 1] == regrets[row]:
                assert (tables[time].features[row] == tables[time - 2].features[row]).all()
        routes = env.routes(copy, start)
        assert [node for route in routes for node in route] == [node for node in tour if node]
        assert faults(instance, routes) == []
        assert returns[row] == pytest.approx(-tour_cost(instance, routes), rel=1e-12)


def test_regret_pops_the_stack():
    assert replay([0, 3, 5, 7, 9, 2, 7, 0], customers=8) == ([[3, 5, 2, 7]], [(5, 7)])


def line(demands, capacity, **more):
    points = np.column_stack([np.arange(len(demands) + 1.0), np.zeros(len(demands) + 1)])
    return Instance(coordinates=points, demands=np.array([0, *demands]), capacity=capacity, **more)


def test_an_overload_of_one_in_a_billion_is_masked():
    work = Construction(1, 3, starts=1, repeats=1, regret=True)
    work.begin({0: line([10**9 - 5, 5, 6], 10**9)}, {0: 0})
    work.tours.first[:] = 1
    for action in (0, 1):
        work.advance(np.array([action]))
    assert work.observe().mask.tolist() == [[True, False, True, False, False]]


def test_the_metrics_are_of_the_best_and_the_mean_rollout():
    env = make_env("cvrp", 1, {"customers": 6})
    table, rng = env.reset({0: 3}), np.random.default_rng(0)
    while table.running.any():
        step = env.step(random_actions(env.spec, table, rng))
        table = step.observation
    costs = [tour_cost(env.instance(3), env.routes(0, row)) for row in range(6)]
    assert step.metrics["cost"][0] == pytest.approx(min(costs))
    assert step.metrics["mean_cost"][0] == pytest.approx(np.mean(costs))
    assert tour_cost(env.instance(3), env.routes(0)) == min(costs)


def test_uniform_instances_are_the_papers():
    instances = [uniform(np.random.default_rng(n), n) for n in (20, 50, 100, 35)]
    assert [instance.capacity for instance in instances] == [30, 40, 50, 35]
    assert set(instances[2].demands[1:]) == set(range(1, 10))


def test_varied_instances_vary_and_are_solvable():
    instances = [varied(np.random.default_rng(seed), 90) for seed in range(100)]
    routes = [savings_routes(instance) for instance in instances]
    assert not any(map(faults, instances, routes))
    assert min(map(len, routes)) <= 5 < 35 <= max(map(len, routes))
    assert 5 < sum(instance.route_limit < math.inf for instance in instances) < 30
    assert all(((i.coordinates >= 0) & (i.coordinates <= 1)).all() for i in instances)
    nearest = [np.sort(i.distances, axis=1)[:, 1].mean() for i in instances]
    assert min(nearest) < 0.4 * max(nearest)


def test_savings_joins_the_pairs_that_save_most():
    assert savings_routes(line([1, 1, 1, 1], 2)) == [[1, 2], [3, 4]]
    limited = line([1, 1, 1], 9, route_limit=8.0, service=np.array([0, 1.0, 1.0, 1.0]))
    assert savings_routes(limited) == [[1], [2, 3]]


def test_savings_never_turns_a_route_round_on_one_way_streets():
    weights = np.array([[0, 5, 5, 5], [5, 0, 50, 50], [5, 1, 0, 2], [5, 50, 50, 0]], float)
    instance = Instance(weights=weights, demands=np.array([0, 1, 1, 1]), capacity=9)
    assert savings_routes(instance) == [[2, 1], [3]]


def test_the_heuristics_rank_as_expected_and_savings_plays_its_plan():
    results = [
        marl_core.evaluate(policy, env="cvrp", episodes=20)
        for policy in ("savings", "nearest-neighbour", "random")
    ]
    assert results[0].metrics["cost"] < results[1].metrics["cost"] < results[2].metrics["cost"]
    for seed, episode in zip(results[0].seeds, results[0].per_episode, strict=True):
        instance = make_env("cvrp").instance(seed)
        assert episode["cost"] == pytest.approx(tour_cost(instance, savings_routes(instance)))


def test_regretted_moves_are_drawn_in_red():
    def red(picture):
        return ((picture[..., 0] > 200) & (picture[..., 1:] < 70).all(axis=2)).sum()

    env = make_env("cvrp", 1, {"customers": 5, "capacity": 99})
    table = env.reset({0: 0})
    for _ in range(4):
        table = env.step(5 - table.mask[:, 5::-1].argmax(1)).observation
    assert red(env.draw(0)) == 0
    env.step(np.full(5, 6))
    assert red(env.draw(0)) > 10


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"capacity": 8}, "capacity"),
        ({"min_customers": 30}, "min_customers"),
        ({"route_limit": 2.0}, "at least 2.829"),
        ({"generator": "varied", "capacity": 50}, "uniform instances"),
        ({"customers": 5001}, "5000"),
        ({"customers": 5000}, "8 GB"),
        ({"files": "nowhere"}, "no .vrp files"),
    ],
)
def test_impossible_settings_are_refused(values, message):
    with pytest.raises(UsageError, match=message):
        make_env("cvrp", 32, values)
