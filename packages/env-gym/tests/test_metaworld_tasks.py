import numpy as np
import pytest
from gym_samples import needing

from marl_core import make_env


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
