"""When an off-policy learner updates."""

import math
from collections.abc import Iterator

from marl_algo_common.saving import Saved
from marl_core import Buffer, Transition, Transitions


class Pace(Saved):
    """Updates fall due by steps of single copies, so more copies don't change their ratio."""

    saved = ("steps", "updates")

    def __init__(
        self, buffer: Buffer, warmup_steps: int, updates_per_step: float, batch_size: int
    ) -> None:
        self._buffer, self._batch_size = buffer, batch_size
        self._warmup_steps, self._updates_per_step = warmup_steps, updates_per_step
        self.steps = self.updates = 0

    @property
    def warming_up(self) -> bool:
        return self.steps < self._warmup_steps

    def add(self, transition: Transition) -> None:
        self._buffer.add(transition)
        self.steps += int(transition.observation.running.sum())

    def is_due(self) -> bool:
        due = int((self.steps - self._warmup_steps) * self._updates_per_step)
        return self.updates < due and len(self._buffer) > 0

    def why_untrained(self, needed: int = 1) -> str | None:
        """For a learner whose policy first changes in update number `needed`."""
        if self.updates >= needed:
            return None
        first = self._warmup_steps + math.ceil(needed / self._updates_per_step)
        return (
            f"The first comes at step {first:,}. Train for longer, or lower learner.warmup_steps."
        )

    def batches(self) -> Iterator[Transitions]:
        """One for each update that is due."""
        while self.is_due():
            self.updates += 1
            batch = self._buffer.sample(self._batch_size)
            assert isinstance(batch, Transitions)
            yield batch
