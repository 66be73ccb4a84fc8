"""When an off-policy learner's updates fall due."""

import math
from typing import ClassVar

from marl_algo_common.saving import Saved
from marl_core import Transition


class UpdateSchedule(Saved):
    """Counts steps and updates, and says when the next update is due.

    Updates fall due by steps of single copies, so more copies don't change their ratio.
    """

    saved: ClassVar[tuple[str, ...]] = ("steps", "updates")

    def __init__(self, warmup_steps: int, updates_per_step: float) -> None:
        self.warmup_steps, self._rate = warmup_steps, updates_per_step
        self.steps = self.updates = 0

    def count(self, transition: Transition) -> None:
        self.steps += int(transition.observation.running.sum())

    def is_due(self) -> bool:
        return self.updates < int((self.steps - self.warmup_steps) * self._rate)

    def why_untrained(self, needed: int) -> str:
        """For a learner whose policy first changes in update number `needed`."""
        first = self.warmup_steps + math.ceil(needed / self._rate)
        return (
            f"The first comes at step {first:,}. Train for longer, or lower learner.warmup_steps."
        )
