import numpy as np
import pytest

from marl_core import UsageError, make_env, random_actions

pytest.importorskip("jaxmarl")


@pytest.mark.slow
def test_an_episode_is_what_smax_itself_plays():
    import jax
    from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario

    env, task = make_env("smax:2s3z", 2), HeuristicEnemySMAX(scenario=map_name_to_scenario("2s3z"))
    table, rng, key = env.reset({0: 5, 1: 6}), np.random.default_rng(0), jax.random.key(5)
    seen, state = task.reset(key)
    while table.running[0]:
        np.testing.assert_allclose(table.features[:5], [seen[a] for a in task.agents], atol=1e-4)
        actions = random_actions(env.spec, table, rng)
        step, orders = env.step(actions), dict(zip(task.agents, actions, strict=False))
        seen, state, rewards, dones, _ = task.step_env(
            jax.random.fold_in(key, state.state.step), state, orders
        )
        assert step.reward[:5].sum() == pytest.approx(float(rewards["ally_0"]), abs=1e-5)
        assert step.terminated[0] == dones["__all__"]
        table = step.observation
    assert (step.metrics["win_rate"][0], step.metrics["allies_lost"][0]) == (0, 5)
    assert env.draw(0).shape == (480, 480, 3)


def test_an_unknown_map_is_refused():
    with pytest.raises(UsageError, match=r"no map '2s3x'.*2s3z"):
        make_env("smax:2s3x")
