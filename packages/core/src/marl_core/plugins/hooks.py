"""The hooks that a plugin may implement. An implementation takes only the arguments it uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pluggy
from attrs import define, field, frozen
from attrs.validators import instance_of

from marl_core.plugins.component import Component, Kind

if TYPE_CHECKING:  # they import NumPy, which listing the plugins must not wait for
    from marl_core.contracts.plain_data import Layer, State, Stats
    from marl_core.contracts.protocols import Env, Policy, RewardShaper
    from marl_core.contracts.ranks import Ranks
    from marl_core.contracts.results import RunResult

PROJECT = "marl_core"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)
"""The decorator that marks a function or method as a plugin's implementation of a hook."""


@frozen
class Chart:
    """How a report shows some lines of `metrics.jsonl`."""

    title: str = field(validator=instance_of(str))
    metrics: str = field(
        validator=instance_of(str)
    )  # a name, or a pattern such as "causal/weight_*"
    note: str = field(default="", validator=instance_of(str))  # how to read it
    lower_is_better: bool = False  # for comparisons by it


@define(kw_only=True)
class Outdated:
    """What an earlier format stored of one component, for its plugin to change in place."""

    format: int
    kind: str
    table: Layer  # its name and settings
    state: State | None = None  # from a checkpoint
    policy: State | None = None  # a learner's, from a policy file


class RunSettings(Protocol):
    """What hooks may rely on in a run's `RunConfig`."""

    @property
    def steps(self) -> int: ...

    @property
    def seed(self) -> int: ...

    def to_layer(self) -> Layer:
        """Every setting, as `config.toml` holds them."""


class Hooks(Protocol):
    @hookspec
    def marl_components(self) -> Iterable[Component]:
        """Name what the plugin offers, without importing any of it."""

    @hookspec
    def marl_kinds(self) -> Iterable[Kind]:
        """Name the kinds of component that the plugin defines, each with its contract's checks."""

    @hookspec
    def marl_upgrade(self, outdated: Outdated) -> None:
        """Bring what an earlier format stored of one of the plugin's components up to date."""

    @hookspec
    def marl_env_class(self, make: Callable[..., object]) -> type | None:
        """An environment's class for another library's task, given as a class or a function."""

    @hookspec
    def marl_ranks(self) -> Ranks | None:
        """Join the other processes that `torchrun` has started."""

    @hookspec
    def marl_charts(self) -> Iterable[Chart]:
        """Title and explain the plugin's own metrics, for reports."""

    @hookspec
    def marl_run_started(self, folder: Path, config: RunSettings, step: int) -> None:
        """A run starts, or resumes from `step`; lines after that step will come again."""

    @hookspec
    def marl_evaluation(
        self,
        folder: Path,
        step: int,
        policy: Policy,
        make_env: Callable[[int], Env],
        make_shapers: Callable[[int], Sequence[RewardShaper]],
    ) -> Stats | None:
        """A policy was evaluated. What this returns is logged beside the scores.

        `make_env(copies)` builds an evaluation environment for the hook's own use, and
        `make_shapers(copies)` new shapers like those that the learner is paid through.
        """

    @hookspec
    def marl_metrics(self, folder: Path, line: Mapping[str, float]) -> None:
        """A line was added to `metrics.jsonl`."""

    @hookspec
    def marl_run_ended(self, result: RunResult, components: Sequence[type | str]) -> None:
        """A run finished, failed or was interrupted, and its folder is up to date.

        `components` are the user's own classes and modules, with which it can be opened.
        """
