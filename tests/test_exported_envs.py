"""Our own fixed teams pass PettingZoo's and Gymnasium's checks."""

import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

from marl_env_gym import AsGymnasium, AsPettingZoo


@pytest.mark.parametrize("name", ["battle", "wireless"])
def test_an_exported_environment_passes(name):
    check_env(AsGymnasium(name, render_mode="rgb_array"))
    parallel_api_test(AsPettingZoo(name), num_cycles=250)
