import gymnasium
import numpy as np

from marl_core import make_env


def test_it_gives_what_gymnasium_gives():
    env = make_env("gym:Pendulum-v1", 1, {"kwargs": {"g": 1.6}, "max_episode_steps": 5})
    plain = gymnasium.make("Pendulum-v1", g=1.6)
    np.testing.assert_array_equal(env.reset({0: 7}).features[0], plain.reset(seed=7)[0])
    for time in range(1, 6):
        action = np.float32([time / 3])
        step, (observation, reward, *_) = env.step(action[None]), plain.step(action)
        np.testing.assert_array_equal(step.observation.features[0], observation)
        assert (step.reward[0], step.terminated[0], step.truncated[0]) == (reward, False, time == 5)


def test_a_true_ending_on_the_last_step_is_a_termination(echo):
    env = echo(ends_at=3)
    env.reset({0: 0})
    *_, last = (env.step(np.array([0])) for _ in range(3))
    assert (last.terminated[0], last.truncated[0]) == (True, False)
    assert (last.metrics["success"][0], last.metrics["final_success"][0]) == (1, 0)
    assert env.spec.score == "success"
