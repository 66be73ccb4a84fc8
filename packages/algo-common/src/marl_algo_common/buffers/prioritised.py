"""Prioritised replay of steps of any size."""

from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge, gt, le

from marl_algo_common.buffers.batches import take_steps
from marl_algo_common.buffers.priority_tree import PriorityTree
from marl_algo_common.buffers.step_queue import StepQueue
from marl_core import Array, Context, Needs, State, Transition, Transitions, require_memory, setting

_LEAST_PRIORITY = 1e-6
_SMALLEST_STEP = 50  # bytes, which bounds how many steps can be held


class PrioritisedReplay:
    """The buffer `prioritised`: prioritised experience replay (Schaul et al., 2016).

    A step's chance goes as its latest error to the power α. A new one has the top priority.
    """

    kind: Final = "transitions"
    needs = Needs(images=True)
    check_settings = ({"capacity": 30}, {"megabytes": 0.005})

    @frozen(kw_only=True)
    class Settings:
        capacity: int = setting(
            5_000, "Number of steps kept; the oldest give way.", ge(1), known_as="buffer_size size"
        )
        megabytes: float = setting(
            250.0, "Size in megabytes beyond which the oldest also give way.", gt(0)
        )
        priority_exponent: float = setting(
            0.6, "Priority exponent (alpha); 0 draws uniformly.", ge(0), known_as="alpha"
        )
        initial_correction: float = setting(
            0.4,
            "Importance-sampling exponent (beta) at the start; it reaches 1 at the end.",
            ge(0),
            le(1),
            known_as="beta",
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        # Its columns have room to grow, and a save copies them.
        require_memory(2.5e6 * settings.megabytes, "The replay buffer", "buffer.megabytes")
        self._settings, self._span = settings, context.steps
        self._rng = np.random.default_rng(context.seed)
        self._most_bytes = settings.megabytes * 1e6
        self._slots = min(settings.capacity, int(self._most_bytes // _SMALLEST_STEP) + 1)
        self._queue = StepQueue()
        self._chances = PriorityTree(self._slots)  # a step's is in slot number % slots

    def __len__(self) -> int:
        return len(self._queue.held)

    def add(self, transition: Transition) -> None:
        running, before = transition.observation.running, self._queue.held
        if not running.all():
            transition = Transition(**take_steps(transition, np.flatnonzero(running))[0])
        top = self._chances.max() or self._chance(0.0)
        self._queue.append(transition)
        while len(self) > self._slots or (self._queue.nbytes > self._most_bytes and len(self) > 1):
            self._queue.drop_oldest()
        now = self._queue.held
        dropped = np.arange(before.start, min(now.start, before.stop))
        self._chances[dropped % self._slots] = 0.0
        self._chances[np.arange(max(before.stop, now.start), now.stop) % self._slots] = top

    def sample(self, size: int) -> Transitions:
        slots, held = self._chances.draw(size, self._rng), self._queue.held
        keys = held.start + (slots - held.start) % self._slots
        start = self._settings.initial_correction
        weights = self._chances[slots] ** -(start + (1 - start) * min(held.stop / self._span, 1))
        return Transitions(
            **self._queue.take(keys),
            keys=keys,
            weights=(weights / weights.max()).astype(np.float32),
        )

    def prioritise(self, keys: Array, errors: Array) -> None:
        here = keys >= self._queue.held.start
        self._chances[keys[here] % self._slots] = self._chance(errors[here])

    def credit(self, steps: Array, agents: Array, rewards: Array) -> None:
        here = steps >= self._queue.held.start
        self._queue.add_rewards(steps[here], agents[here], rewards[here])

    def _chance(self, errors: Array | float) -> Array:
        priorities = np.abs(np.asarray(errors, np.float64)) + _LEAST_PRIORITY
        return np.asarray(priorities**self._settings.priority_exponent)

    def _held_slots(self) -> Array:
        return np.arange(self._queue.held.start, self._queue.held.stop) % self._slots

    def state(self) -> State:
        return {
            "queue": self._queue.state(),
            "chances": self._chances[self._held_slots()],
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self._queue.restore(state["queue"])
        self._chances[self._held_slots()] = state["chances"]
        self._rng.bit_generator.state = state["rng"]
