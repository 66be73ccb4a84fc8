"""Everything else that core looks for on a component. A class may have any of it, or none."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol, runtime_checkable

from marl_core.contracts.errors import UsageError
from marl_core.contracts.needs import Needs
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import Array, Observation, Rollouts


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
class Reseedable(Protocol):
    """An environment whose episodes can go on in many ways from one state."""

    def reseed(self, seeds: Mapping[int, int]) -> None:
        """From now on, each copy named draws its chance from that seed."""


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


class Configurable(Protocol):
    """A component with settings. `Settings` is an attrs class, whose fields use `setting`."""

    Settings: ClassVar[type]


class Needing(Protocol):
    """A component that fits only some environments."""

    needs: ClassVar[Needs]


class Adapting(Protocol):
    """A learner that names a wrapper, which core adds where it makes an environment fit."""

    adapter: ClassVar[str]


class WithDefaults(Protocol):
    """A learner with its own defaults for the run, such as `{"copies": 8}`."""

    defaults: ClassVar[dict[str, Any]]


class Privileged(Protocol):
    """A policy that is handed the environment as a third argument, and is labelled in results."""

    privileged: ClassVar[bool]


class Closeable(Protocol):
    """An environment that holds resources. Core calls `close` when it is done with it."""

    def close(self) -> None: ...


class MayNotFork(Protocol):
    """An environment whose library has threads of its own. If false, workers start afresh."""

    forks: ClassVar[bool]


class ReadsFiles(Protocol):
    """An environment that reads files. The digest changes whenever they do."""

    file_digest: int


class AdaptsCode(Protocol):
    """An environment around a user's own code. A sweep goes on only while its digest holds."""

    source_digest: int


class HasTestSet(Protocol):
    """An environment with a fixed set of episodes, whose seeds are 0, 1 and so on."""

    episode_count: int


class ImportsModules(Protocol):
    """A family of environments in which some names import a module."""

    @staticmethod
    def imports_module(task: str) -> bool:
        """Whether this one does. A run folder alone can then not open it."""


@runtime_checkable
class DrawsSequences(Protocol):
    """A buffer of rollouts that also serves a learner with memory."""

    def sample_sequences(self, size: int, length: int) -> Rollouts:
        """About `size` steps, in sequences of up to `length` consecutive steps of one episode."""


class SplitsGroups(Protocol):
    """A learner whose agents share weights, and of which each group should get its own."""

    @staticmethod
    def one_for_each_group(settings: Any) -> bool: ...


class Distributed(Protocol):
    """A learner that trains on several ranks. `can_save` must be true on all of them at once."""

    distributed: ClassVar[bool]


@runtime_checkable
class Stochastic(Protocol):
    """A policy that can also draw its actions, as in training."""

    def sampling(self) -> Policy: ...


def sampling(policy: Policy) -> Policy:
    if not isinstance(policy, Stochastic):
        raise UsageError("This policy is deterministic, so it has no actions to sample.")
    return policy.sampling()


class Checkable(Protocol):
    """How the contract suite should try a component."""

    check_settings: ClassVar[Sequence[Mapping[str, Any]]]  # one table for each variant
    check_envs: ClassVar[Sequence[Mapping[str, Any]]]  # tables under [env]; `ToyEnv` by default
    check_buffer: ClassVar[Mapping[str, Any]]  # a learner's table under [buffer]
    check_steps: ClassVar[int]  # the steps in which a learner must solve a toy
    check_bootstrap: ClassVar[Mapping[str, Any] | None]  # dotted settings for the delayed toy


def share_optional_attributes(inner: object, outer: object) -> None:
    """Give a wrapper whichever of these the environment inside it has."""
    for name in ("draw", "frame_rate", "close", "reseed", "file_digest", "episode_count"):
        if hasattr(inner, name):
            setattr(outer, name, getattr(inner, name))
