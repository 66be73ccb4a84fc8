import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_core import UsageError, make_env, random_actions
from marl_env_cvrp import faults, tour_cost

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


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"capacity": 8}, "capacity"),
        ({"min_customers": 30}, "min_customers"),
        ({"route_limit": 2.0}, "at least 2.829"),
        ({"generator": "varied", "capacity": 50}, "uniform instances"),
        ({"customers": 5001}, "5000"),
        ({"customers": 5000, "repeats": 4096}, "GB of memory"),
        ({"files": "nowhere"}, "no .vrp files"),
    ],
)
def test_impossible_settings_are_refused(values, message):
    with pytest.raises(UsageError, match=message):
        make_env("cvrp", 32, values)
