"""What several of the tests use."""

import importlib.util
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces


class Echo(gymnasium.Env):
    """Shows the spaces that it is given, and notes the actions that it gets."""

    actions = []

    def __init__(self, observations=None, actions=None, ends_at=None, flaw=None):
        self.observation_space = observations or spaces.Box(0, 9, (1,))
        self.action_space = actions or spaces.Discrete(2)
        self.ends_at, self.flaw, self.episodes = ends_at, flaw, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += self.flaw == "remembers"
        self.observation_space.seed(None if self.flaw == "unseeded" else seed + self.episodes)
        if self.flaw == "reseeds":
            np.random.seed(seed)
        self.time = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        Echo.actions.append(action)
        self.time += 1
        return (
            self.observation_space.sample(),
            np.random.normal() + random.random() if self.flaw in ("global", "reseeds") else 1.0,
            self.time == self.ends_at,
            False,
            {"is_success": self.time == 2},
        )


def needing(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")
