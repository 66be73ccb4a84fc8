"""Uniform replay for a fixed team."""

import math
from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge

from marl_algo_common.buffers.frames import SharedFrames, frames_state, restored_frames
from marl_algo_common.buffers.ring import Ring
from marl_core import (
    Array,
    Context,
    EnvSpec,
    Needs,
    State,
    Transition,
    Transitions,
    from_columns,
    require_memory,
    setting,
    to_columns,
)


class Replay:
    """The buffer `replay`, which keeps the latest transitions and draws them uniformly."""

    kind: Final = "transitions"
    needs = Needs(team="fixed", edges=False, fixed_sizes=True, images=True)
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
        pixels = (spec.team or 1) * sum(
            p.size * np.dtype(p.dtype).itemsize for p in spec.images.values()
        )
        require_memory(
            settings.capacity * step_bytes(spec) + min(settings.capacity, context.steps) * pixels,
            f"A replay buffer of {settings.capacity:,} steps",
            "buffer.capacity",
        )
        self._spec, self.capacity = spec, settings.capacity
        self._ring = Ring(settings.capacity)
        self._frames = {name: SharedFrames(part) for name, part in spec.images.items()}
        self._rng = np.random.default_rng(context.seed)

    def __len__(self) -> int:
        return len(self._ring)

    @property
    def added(self) -> int:
        """The number of steps ever stored."""
        return self._ring.added

    def add(self, transition: Transition) -> None:
        columns = to_columns(self._spec, transition)
        for name, frames in self._frames.items():
            frames.next_step()
            columns |= {key: frames.pack(columns[key]) for key in _image_columns(name)}
        self._ring.append(columns)

    def sample(self, size: int) -> Transitions:
        keys = self._rng.integers(len(self._ring), size=size)
        fields = from_columns(self.columns(keys))
        return Transitions(**fields, keys=keys, weights=np.ones(size, np.float32))

    def columns(self, slots: Array) -> dict[str, Array]:
        """The steps in those slots, as `to_columns` gave them."""
        columns = self._ring.take(slots)
        for name, frames in self._frames.items():
            columns |= {key: frames.unpack(columns[key]) for key in _image_columns(name)}
        return columns

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Draws are uniform."""

    def credit(self, steps: Array, agents: Array, rewards: Array) -> None:
        here, slots = self._ring.held(steps)
        self._ring.filled()["reward"][slots, agents[here]] += rewards[here]

    def state(self) -> State:
        ring = self._ring.state()
        state = {"ring": ring, "rng": self._rng.bit_generator.state}
        for name in self._frames if len(self) else ():
            own = {key: ring["columns"].pop(key) for key in _image_columns(name)}
            state[f"image/{name}"] = frames_state(own)
        return state

    def restore(self, state: State) -> None:
        for name in self._frames if state["ring"]["added"] else ():
            state["ring"]["columns"] |= restored_frames(state[f"image/{name}"])
        self._ring.restore(state["ring"])
        self._rng.bit_generator.state = state["rng"]


def _image_columns(name: str) -> tuple[str, str]:
    return f"now/image/{name}", f"next/image/{name}"


def step_bytes(spec: EnvSpec) -> int:
    """What one stored step takes, without its images and a learner's extras."""
    mask = sum(spec.choice_counts) * spec.masked
    action = 8 * len(spec.choice_counts) or 4 * math.prod(spec.action.shape or ())
    row = 2 * (4 * spec.observation.shape[0] + 1 + mask) + action + 4
    shared = sum(4 * math.prod(filter(None, shape)) for shape in spec.shared.values())
    return (spec.team or 1) * row + 2 * shared + 2
