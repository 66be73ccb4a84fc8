"""Uniform replay for a fixed team."""

import math
from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge
from gymnasium.spaces import Discrete

from marl_algo_common.buffers.ring import Ring
from marl_algo_common.saving import Saved
from marl_core import (
    Array,
    Context,
    EnvSpec,
    Needs,
    Transition,
    Transitions,
    from_columns,
    require_memory,
    setting,
    to_columns,
)


class Replay(Saved):
    kind: Final = "transitions"
    needs = Needs(team="fixed", edges=False, fixed_sizes=True, images=True)
    saved = ("_ring", "_rng")
    check_settings = ({"capacity": 50},)

    @frozen
    class Settings:
        capacity: int = setting(
            1_000_000,
            "Number of steps kept; the oldest give way.",
            ge(1),
            known_as="buffer_size size",
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        spec = context.spec
        require_memory(
            settings.capacity * step_bytes(spec),
            f"A replay buffer of {settings.capacity:,} steps",
            "buffer.capacity",
        )
        self._spec = spec
        self._ring = Ring(settings.capacity)
        self._rng = np.random.default_rng(context.seed)

    def __len__(self) -> int:
        return len(self._ring)

    def add(self, transition: Transition) -> None:
        self._ring.append(to_columns(self._spec, transition))

    def sample(self, size: int) -> Transitions:
        keys = self._rng.integers(len(self._ring), size=size)
        fields = from_columns(self._ring.take(keys))
        return Transitions(**fields, keys=keys, weights=np.ones(size, np.float32))

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Draws are uniform."""

    def credit(self, steps: Array, agents: Array, rewards: Array) -> None:
        here, slots = self._ring.held(steps)
        self._ring.filled()["reward"][slots, agents[here]] += rewards[here]


def step_bytes(spec: EnvSpec) -> int:
    """What one stored step takes, without a learner's extras."""
    mask = int(spec.action.n) if spec.masked and isinstance(spec.action, Discrete) else 0
    action = 8 if isinstance(spec.action, Discrete) else 4 * spec.action.shape[0]
    images = sum(part.size * np.dtype(part.dtype).itemsize for part in spec.images.values())
    row = 2 * (4 * spec.observation.shape[0] + images + 1 + mask) + action + 4
    shared = sum(4 * math.prod(filter(None, shape)) for shape in spec.shared.values())
    return (spec.team or 1) * row + 2 * shared + 2
