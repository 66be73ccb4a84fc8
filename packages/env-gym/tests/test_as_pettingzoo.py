import pytest
from gymnasium.utils.env_checker import check_env

from marl_core.testing import ToyEnv
from marl_env_gym import AsGymnasium


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
@pytest.mark.parametrize("agents", [1, 3])
def test_our_environments_pass_the_other_libraries_checks(actions, agents):
    toy = {"actions": actions, "agents": agents, "shared": ["state"]}
    check_env(AsGymnasium(ToyEnv, toy), skip_render_check=True)
    tests = pytest.importorskip("pettingzoo.test")
    from marl_env_gym import AsPettingZoo

    tests.parallel_api_test(AsPettingZoo(ToyEnv, toy), num_cycles=50)


def test_each_agent_is_told_of_its_illegal_action():
    pytest.importorskip("pettingzoo")
    from marl_env_gym import AsPettingZoo

    env = AsPettingZoo(ToyEnv, {"actions": "discrete", "agents": 2})
    first, second = (seen["action_mask"] for seen in env.reset(seed=0)[0].values())
    infos = env.step({"agent_0": first.argmin(), "agent_1": second.argmax()})[-1]
    assert [info["illegal_action"] for info in infos.values()] == [True, False]
    assert infos["agent_0"]["played_action"] == first.argmax()
