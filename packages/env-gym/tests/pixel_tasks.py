"""Tasks with images, named as `gym:pixel_tasks:Lamp-v0` from this folder."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Lamp(gymnasium.Env):
    """A lamp shines in the top or the bottom half, and naming that half pays 1."""

    observation_space, action_space = spaces.Box(0, 255, (6, 6, 3), np.uint8), spaces.Discrete(2)

    def observe(self):
        self.half, picture = int(self.np_random.integers(2)), np.zeros((6, 6, 3), np.uint8)
        picture[3 * self.half + self.np_random.integers(3), self.np_random.integers(6)] = 255
        return picture

    def reward(self, action):
        return float(action == self.half)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        reward = self.reward(action)
        return self.observe(), reward, False, False, {}


class Mirrored(Lamp):
    """A switch beside the picture says whether to name the other half."""

    observation_space = spaces.Dict(
        {
            "battery": spaces.Box(0, 1, (2,)),
            "camera": Lamp.observation_space,
            "switch": spaces.Discrete(2, start=1),
        }
    )

    def observe(self):
        self.switch = int(self.np_random.integers(1, 3))
        return {"battery": np.float32([1, 0.5]), "camera": super().observe(), "switch": self.switch}

    def reward(self, action):
        return float(action == (self.half + self.switch) % 2)


class Steered(Lamp):
    action_space = spaces.Box(-1, 1, (1,))

    def reward(self, action):
        return float(action[0] * (2 * self.half - 1))


for task in (Lamp, Mirrored, Steered):
    gymnasium.register(f"{task.__name__}-v0", task, max_episode_steps=10)
