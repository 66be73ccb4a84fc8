import math

import numpy as np

from marl_env_cvrp import faults, savings_routes
from marl_env_cvrp.generators import uniform, varied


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
