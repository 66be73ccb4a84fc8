"""The optional suites. Each test skips where its extra isn't installed."""

import importlib.util

import numpy as np
import pytest

from marl_core import make_env
from marl_core.testing import findings


def needing(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("gym:HalfCheetah-v5", marks=needing("mujoco")),
        pytest.param("gym:dm_control/reacher-easy-v0", marks=needing("dm_control")),
        pytest.param("gym:metaworld-sparse/drawer-close-v3", marks=needing("metaworld")),
    ],
)
def test_a_suites_task_restores_exactly(name):
    (finding,) = findings(name, settings={"max_episode_steps": 15}, only=["state restores exactly"])
    assert finding.problem is None


@needing("dm_control")
def test_deepmind_controls_own_time_limit_is_a_truncation():
    env = make_env("gym:dm_control/pendulum-swingup-v0")
    env.reset({0: 2**32 - 1})
    steps = [env.step(np.zeros((1, 1), np.float32)) for _ in range(1000)]
    assert [time for time, step in enumerate(steps, 1) if step.truncated[0]] == [1000]
    assert not any(step.terminated[0] for step in steps)


@needing("metaworld")
@pytest.mark.filterwarnings("ignore:Constant")
def test_meta_worlds_sparse_reward_is_success_and_nothing_else():
    from metaworld.policies import SawyerWindowCloseV3Policy

    def expert_episode(namespace):
        env = make_env(f"gym:{namespace}/window-close-v3")
        table, steps = env.reset({0: 0}), []
        while table.running[0]:
            action = SawyerWindowCloseV3Policy().get_action(table.features[0].astype(float))
            steps.append(env.step(action.clip(-1, 1)[None]))
            table = steps[-1].observation
        return steps

    dense, sparse = expert_episode("metaworld"), expert_episode("metaworld-sparse")
    rewards = [step.reward[0] for step in sparse]
    assert rewards == [step.metrics["final_success"][0] for step in dense]
    assert (len(rewards), set(rewards)) == (200, {0, 1})
    assert len({step.reward[0] for step in dense}) > 20


@needing("metaworld")
def test_meta_world_draws_a_visible_goal_from_each_seed():
    env = make_env("gym:metaworld/reach-v3", 3)
    goals = env.reset({0: 1, 1: 2, 2: 1}).features[:, -3:]
    assert goals[0].tolist() == goals[2].tolist() != goals[1].tolist()
    np.testing.assert_array_equal(
        env.step(np.zeros((3, 4), np.float32)).observation.features[:, -3:], goals
    )
