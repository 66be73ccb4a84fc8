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
