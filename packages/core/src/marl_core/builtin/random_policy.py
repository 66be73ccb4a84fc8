"""The baseline that every learner should beat."""

import numpy as np

from marl_core import Array, Context, Needs, NoSettings, Observation, State, random_actions


class RandomPolicy:
    needs = Needs(images=True, action_parts=True)
    memory_size = 0

    def __init__(self, settings: NoSettings, context: Context) -> None:
        self._spec = context.spec

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return random_actions(self._spec, observation, rng), memory

    def state(self) -> State:
        return {}
