"""When a learner that replays whole episodes updates."""

import logging

from marl_algo_common import UpdateSchedule
from marl_algo_qmix.config import ValueSettings
from marl_core import Context, Transition

log = logging.getLogger(__name__)

_PATIENCE = 2_000  # steps of each copy without an ending, before it says so


class EpisodeSchedule(UpdateSchedule):
    """Updates fall due by episodes, once there are enough for a batch."""

    saved = ("episodes",)

    def __init__(self, settings: ValueSettings, context: Context) -> None:
        super().__init__(warmup_steps=0, updates_per_step=0)
        self._settings, self._context, self.episodes = settings, context, 0

    def count(self, transition: Transition) -> None:
        super().count(transition)
        self.episodes += int((transition.terminated | transition.truncated).sum())
        if not self.episodes and self.steps == _PATIENCE * self._context.copies:
            log.warning("Nothing is being learned yet. %s", self.why_untrained(1))

    def is_due(self) -> bool:
        settings = self._settings
        return (
            self.updates < (self.episodes - settings.batch_size + 1) * settings.updates_per_episode
        )

    def why_untrained(self, needed: int) -> str:
        remedy = (
            "Train for longer, or lower learner.batch_size."
            if self.episodes or self._context.spec.horizon
            else "If the task never ends, give it a time limit."
        )
        return (
            f"The learner needs {self._settings.batch_size:,} whole episodes for an update, "
            f"and {self.episodes:,} have ended. {remedy}"
        )
