import numpy as np


def test_a_task_that_remembers_is_rebuilt_for_each_episode(echo, caplog):
    env = echo(flaw="remembers")
    first, _, again = (env.reset({0: seed}).features for seed in (1, 2, 1))
    assert first == again
    assert not caplog.messages


def test_an_unseeded_task_is_announced_and_its_restored_episodes_are_cut_off(echo, caplog):
    env, twin = echo(flaw="unseeded"), echo(flaw="unseeded")
    assert "can't be repeated" in caplog.text
    seen = env.reset({0: 1}).features
    twin.restore(env.state())
    env.restore(twin.state())  # saved again before its next step
    assert env.lost_copies == [0]
    step = env.step(np.array([0]))
    assert (step.truncated[0], step.reward[0], step.observation.features) == (True, 0, seen)
    env.reset({0: 2})
    assert (env.lost_copies, env.step(np.array([0])).reward[0]) == ([], 1)
