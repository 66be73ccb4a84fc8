import gymnasium
import pytest
from gym_samples import Echo

from marl_core import make_env


@pytest.fixture
def echo():
    def make(copies=1, **kwargs):
        gymnasium.registry.pop("Echo-v0", None)
        gymnasium.register("Echo-v0", Echo, max_episode_steps=3, kwargs=kwargs)
        return make_env("gym:Echo-v0", copies)

    yield make
    gymnasium.registry.pop("Echo-v0", None)
