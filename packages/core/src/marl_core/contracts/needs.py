"""What a component needs of an environment, and why a pair doesn't fit."""

import math
from typing import Literal

from attrs import frozen
from gymnasium.spaces import Box

from marl_core.contracts.records import BatchKind, EnvSpec

MAX_COMBINATIONS = 65_536
"""The most combinations of an action's parts that may become one discrete action."""


@frozen(kw_only=True)
class Needs:
    """What a component requires of an environment, so that a mismatch is refused early.

    A component's `needs` attribute. The defaults accept every environment.
    """

    actions: Literal["continuous", "discrete"] | None = None  # continuous implies bounded
    team: Literal["single", "fixed"] | None = None
    signals: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    edges: bool | None = None  # False where they could not even be stored
    # A learner, wrapper or policy gets images whole only if this is true, and a learner's parts
    # forgo them by making it false. Otherwise they are flattened into the features.
    images: bool | None = None
    # Likewise, a MultiDiscrete's parts stay apart only if this is true. Otherwise each of their
    # combinations is one choice.
    action_parts: bool = False
    fixed_sizes: bool = False  # no shared array changes in size
    batches: BatchKind | None = None  # the kind of buffer that a learner draws from
    lockstep: bool = False  # finished copies wait, and all reset together

    def unmet_by(self, spec: EnvSpec) -> list[str]:
        """Each need that the environment doesn't meet, as a phrase to follow "needs"."""
        unmet = []
        offered = "continuous" if isinstance(spec.action, Box) else "discrete"
        if self.actions not in (None, offered):
            unmet.append(f"{self.actions} actions, but these are {offered}")
        elif self.actions and isinstance(spec.action, Box) and not spec.action.is_bounded():
            unmet.append("actions with finite bounds, but these are unbounded")
        if (
            (count := math.prod(spec.choice_counts)) > MAX_COMBINATIONS
            and spec.action.shape
            and self._acts_whole
        ):
            unmet.append(
                f"at most {MAX_COMBINATIONS:,} combinations of actions, but there are {count:,}"
            )
        if self.team == "single" and spec.team != 1:
            unmet.append(f"a single agent, but there are {spec.team or 'many'}")
        if self.team == "fixed" and spec.team is None:
            unmet.append("a fixed team, but the number of agents varies")
        unmet += [f"the signal '{name}'" for name in self.signals if name not in spec.signals]
        unmet += [f"the shared array '{name}'" for name in self.shared if name not in spec.shared]
        unmet += [f"the metric '{name}'" for name in self.metrics if name not in spec.metrics]
        if self.edges and spec.edge_features is None:
            unmet.append("edges between agents")
        varying = [name for name, shape in spec.shared.items() if None in shape]
        if self.fixed_sizes and varying:
            unmet.append(f"shared arrays of fixed sizes, but '{varying[0]}' varies")
        if self.edges is False and spec.edge_features is not None:
            unmet.append("agents without edges between them")
        return unmet

    @property
    def _acts_whole(self) -> bool:
        return self.actions == "discrete" and not self.action_parts

    def phrases(self) -> list[str]:
        """The needs in words."""
        stated = [
            self.actions and f"{self.actions} actions",
            self.team and {"single": "a single agent", "fixed": "a fixed team"}[self.team],
            *(f"the signal '{name}'" for name in self.signals),
            *(f"the shared array '{name}'" for name in self.shared),
            *(f"the metric '{name}'" for name in self.metrics),
            "edges between agents" if self.edges else None,
            "shared arrays of fixed sizes" if self.fixed_sizes else None,
            self.batches and f"a buffer of {self.batches}",
            "copies in lockstep" if self.lockstep else None,
        ]
        return [phrase for phrase in stated if phrase]


def needs_of(component: object) -> Needs:
    return getattr(component, "needs", Needs())
