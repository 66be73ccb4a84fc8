from marl_env_cvrp.builders import rollouts_for


def test_effort_is_bounded_by_size():
    assert [rollouts_for(n) for n in (200, 1000, 5000)] == [(200, 8), (8, 8), (2, 1)]
