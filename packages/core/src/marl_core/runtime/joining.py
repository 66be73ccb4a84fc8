"""Joining the other processes of a run that `torchrun` has started."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from attrs import evolve

from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import UsageError
from marl_core.contracts.ranks import Ranks
from marl_core.plugins.registry import Registry
from marl_core.runtime.fitting import installed
from marl_core.runtime.launch import started_ranks

T = TypeVar("T")


def join_ranks(registry: Registry, scope: ExitStack) -> Ranks:
    if started_ranks() == 1:
        return Ranks()
    ranks: Ranks | None = next(filter(None, registry.call_each("marl_ranks")), None)
    if ranks is None:
        raise UsageError("No installed plugin can train on several ranks. Leave out torchrun.")
    scope.callback(ranks.close)
    return ranks


def for_ranks(registry: Registry, config: RunConfig, count: int, *, new: bool) -> RunConfig:
    """The configuration with their number in it. A run that isn't `new` must keep its number."""
    wanted = config.ranks or 1
    if count != wanted and not (new and config.ranks is None):
        how = f"with torchrun, on {wanted} processes in all" if wanted > 1 else "without torchrun"
        raise UsageError(
            f"This run's number of ranks is {wanted}, not {count}. Start it {how}, or carry its "
            "policy over with `run --init-from`. Nothing was changed."
        )
    if count > 1 and not getattr(config.learner.cls, "distributed", False):
        able = installed(registry, "learner", lambda cls: getattr(cls, "distributed", False))
        raise UsageError(
            f"The learner '{config.learner.name}' trains in one process, so start it without "
            f"torchrun. These can use several: {', '.join(able) or 'none that is installed'}."
        )
    return evolve(config, ranks=count if count > 1 else None)


def from_first_rank(ranks: Ranks, work: Callable[[], T]) -> T:
    """What the first rank makes of it. If that refuses, they all do."""
    outcome: tuple[Any, str | None] = None, None
    try:
        outcome = (work(), None) if ranks.rank == 0 else outcome
    except UsageError as error:
        if ranks.count == 1:
            raise
        outcome = None, str(error)
    result, refusal = ranks.gather(outcome)[0]
    if refusal:
        raise UsageError(refusal)
    return cast("T", result)
