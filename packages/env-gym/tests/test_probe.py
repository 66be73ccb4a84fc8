import pytest

from marl_core import UsageError


def test_a_task_that_remembers_is_rebuilt_for_each_episode(echo, caplog):
    env = echo(flaw="remembers")
    first, _, again = (env.reset({0: seed}).features for seed in (1, 2, 1))
    assert first == again
    assert not caplog.messages


def test_an_unseeded_task_is_announced_and_never_restored_wrongly(echo, caplog):
    env = echo(flaw="unseeded")
    assert "can't be repeated" in caplog.text
    env.reset({0: 1})
    with pytest.raises(UsageError, match="did not reach the saved observation"):
        echo(flaw="unseeded").restore(env.state())
