"""Everything else that core looks for on a component. A class may have any of it, or none."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from marl_core.contracts.records import Array, Observation


@runtime_checkable
class Drawable(Protocol):
    """An environment that can also draw itself."""

    frame_rate: float

    def draw(self, copy: int) -> Array:
        """[height, width, 3] uint8. Raises `CannotDrawError` where that is impossible."""


@runtime_checkable
class MayLoseEpisodes(Protocol):
    """An environment whose `restore` can't always bring an episode back."""

    @property
    def lost_copies(self) -> Sequence[int]:
        """Those whose next step will only truncate the episode, with no reward."""


@runtime_checkable
class CountsUpdates(Protocol):
    """A learner that knows whether it has learned. Any other has if its policy has changed."""

    def why_untrained(self) -> str | None:
        """None once it has made an update. Until then, a sentence on what the first one needs."""


@runtime_checkable
class Previewing(Protocol):
    """A learner that judges a new run by its first table, whose size the spec may not give."""

    def preview(self, observation: Observation) -> None:
        """Raise `UsageError` to refuse the run, of which nothing has been written yet."""
