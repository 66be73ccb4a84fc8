"""The records that components pass each other.

A step is a table with one row per agent. An environment runs many copies at once; each
row knows its copy, and its parent row in the step before. Rows are sorted by copy, so a
fixed team's table reshapes to `[copies, agents, ...]`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from marl_core.contracts.ranks import Ranks

if TYPE_CHECKING:
    from gymnasium.spaces import Box, Discrete, MultiDiscrete

Array = NDArray[Any]
"""A NumPy array of any type."""


BatchKind = Literal["transitions", "episodes", "rollouts"]


@frozen(kw_only=True, eq=False)
class ActionMap:
    """How a row's action is written for the task behind an adapter, where the two differ.

    Agent i's discrete action a becomes `values[i, a]`. Any other takes the shape of
    `values[i]`, and becomes `values[i] + scale[i] * a`, clipped to its bounds.
    """

    values: Array  # [agents, actions, ...] if discrete, and otherwise [agents, ...]
    scale: Array | None = None  # [agents, ...] if continuous
    bounds: Array | None = None  # [2, agents, ...] if continuous
    parts: tuple[Part, ...] = ()  # end to end in that result, if the task takes a Dict or a Tuple


@frozen(kw_only=True)
class Part:
    """One named part of a row's observation, such as an entry of a Dict space.

    An image is kept whole, in `Observation.images`. The other parts lie end to end in
    `Observation.features`, in the spec's order, and choices are one-hot there.
    """

    shape: tuple[int, ...]
    dtype: str = "float32"
    image: bool = False
    high: float = 1.0  # an image's brightest value, by which encoders divide it
    choices: tuple[int, ...] = ()  # how many each entry has
    starts: tuple[int, ...] = ()  # each entry's first choice
    path: tuple[str | int, ...] = ()  # to it, in a task's own form

    @property
    def size(self) -> int:
        """How many numbers it is as a flat vector."""
        return sum(self.choices) or math.prod(self.shape)


@frozen(kw_only=True)
class TaskForm:
    """One agent's spaces in the task behind an adapter, for `load_agent` to speak in them."""

    observation: tuple[Part, ...]  # end to end in its features; none if the spec has the `parts`
    action: tuple[Part, ...]  # end to end in its action, each with its `choices` if it has any


@frozen(kw_only=True)
class EnvSpec:
    """What an environment's tables hold."""

    observation: Box  # one row's features, [features]
    action: Box | Discrete | MultiDiscrete  # one row's: [dimensions], an index, or [parts] of them
    parts: Mapping[str, Part] = field(factory=dict)  # none for a plain vector
    team: int | None = 1  # rows per copy; None where that varies
    agent_names: tuple[str, ...] = ()  # a fixed team's, where its task names them
    # Each group's agents, if a fixed team has several groups. They may be rivals.
    groups: Mapping[str, tuple[int, ...]] = field(factory=dict)
    observation_sizes: tuple[int, ...] | None = None  # by agent; the rest is zero padding
    action_sizes: tuple[int, ...] | None = None  # by agent; the rest is ignored or masked
    masked: bool = False
    shared: Mapping[str, tuple[int | None, ...]] = field(factory=dict)  # None: axis varies
    edge_features: int | None = None  # None: no edges
    horizon: int | None = None  # no episode has more steps. Without it, any may be cut off
    time_limit: bool = True  # the horizon cuts episodes off; False if it is the task's own end
    signals: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()  # core adds "return" (all rows' rewards) and "length"
    optional_metrics: tuple[str, ...] = ()  # NaN where not given; 0 beside episodes that gave one
    score: str = "return"  # the metric that picks the best policy
    score_meaning: str = field(default="", eq=False)  # a sentence, for `eval` and reports
    baselines: tuple[str, ...] = field(default=("random",), eq=False)  # policies, for reports
    lower_is_better: tuple[str, ...] = ()
    shaper: str | None = None  # used in training unless the user names others
    late_rewards: bool = False  # an agent that has left may be paid, for its last action
    action_map: ActionMap | None = field(default=None, eq=False, repr=False)
    task_forms: tuple[TaskForm, ...] = field(default=(), eq=False, repr=False)  # by agent

    @property
    def images(self) -> dict[str, Part]:
        return {name: part for name, part in self.parts.items() if part.image}

    @property
    def choice_counts(self) -> tuple[int, ...]:
        """How many choices each part of a discrete action has. A continuous one has no parts."""
        counts = getattr(self.action, "nvec", getattr(self.action, "n", ()))
        return tuple(np.ravel(counts).tolist())

    @property
    def agent_groups(self) -> Array:
        """[agents] int: the place of each one's group. Without groups, all are in the first."""
        places = np.zeros(self.team or 1, int)
        for place, agents in enumerate(self.groups.values()):
            places[list(agents)] = place
        return places


@frozen(kw_only=True, eq=False)
class Observation:
    """What every agent of every copy sees."""

    features: Array  # [rows, features] float32
    images: Mapping[str, Array] = field(factory=dict)  # each [rows, ...], in its own type
    copy: Array  # [rows] int, sorted
    active: Array  # [rows] bool; False for a dead unit or a finished rollout
    running: Array  # [copies] bool; False from an episode's end until its reset
    # [rows, actions] bool. It may be narrower than a Discrete's count. A MultiDiscrete has its
    # parts' masks end to end.
    mask: Array | None = None
    shared: Mapping[str, Array] = field(factory=dict)  # each [copies, ...], such as "state"
    edges: Array | None = None  # [edges, 2] int: sender, receiver; grouped by copy
    edge_features: Array | None = None  # [edges, edge features] float32

    @property
    def acting(self) -> Array:
        """[rows] bool: the rows whose actions count. The others' are ignored."""
        acting: Array = self.active & self.running[self.copy]
        return acting


@frozen(kw_only=True, eq=False)
class Step:
    """What one round of actions led to."""

    observation: Observation  # for a copy that just ended, its final one
    parent: Array  # [new rows] int: the row that each new row came from
    reward: Array  # [old rows] float; zero where a row did not act, but for `late_rewards`
    terminated: Array  # [copies] bool: ended on this step, with nothing to follow
    truncated: Array  # [copies] bool: cut off on this step, so values bootstrap
    signals: Mapping[str, Array] = field(factory=dict)  # raw material for shapers
    metrics: Mapping[str, Array] = field(factory=dict)  # each [copies], read at an episode's end


@frozen(kw_only=True, eq=False)
class Transition:
    """A step as a learner sees it, with shaped rewards."""

    observation: Observation
    action: Array  # [rows, dimensions] float32 or [rows] int
    reward: Array  # [rows]
    next_observation: Observation
    parent: Array  # [next rows]
    terminated: Array  # [copies]
    truncated: Array  # [copies]
    extras: Mapping[str, Array] = field(factory=dict)  # a learner's own, each [rows, ...]


# A batch is one more table, in which each stored step stands as a copy of its own.


@frozen(kw_only=True, eq=False)
class Transitions(Transition):
    """A batch of steps that were drawn one by one."""

    keys: Array  # [steps] int, for `Buffer.prioritise`
    weights: Array  # [steps] float32: importance weights, all one for uniform draws


@frozen(kw_only=True, eq=False)
class Episodes(Transition):
    """A batch of whole episodes, which lie end to end without padding."""

    lengths: Array  # [episodes] int
    keys: Array  # [episodes] int
    weights: Array  # [episodes] float32


@frozen(kw_only=True, eq=False)
class Rollouts(Transition):
    """Steps of the current policy, with what followed them summed up.

    The learner gives two extras: "value", and "next_value", the summed values of each row's
    active children. Draws go through the rollout in shuffled passes, and the first `add`
    after a draw starts a new rollout.
    """

    advantage: Array  # [rows] float32
    value_target: Array  # [rows] float32
    lengths: Array | None = None  # [sequences] int, if the steps are sequences laid end to end


@frozen(kw_only=True)
class Context:
    """What a learner, buffer, shaper or policy is told when it is built."""

    spec: EnvSpec
    copies: int = 1
    seed: int = 0  # the component's own, and its only source of randomness
    steps: int = 1  # what schedules span; a run that is extended goes past it
    device: str = "cpu"
    threads: int = 1
    # Settings of the whole process, such as torch's threads, may change only until this closes.
    # It is None inside a user's own program, whose settings are left alone.
    scope: ExitStack | None = None
    ranks: Ranks = field(factory=Ranks)  # the processes that train together
