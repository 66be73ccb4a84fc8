"""The kind of component `target`: the V(s′) in y = r + γ V(s′)."""

from collections.abc import Callable
from typing import Protocol

from attrs import frozen
from torch import Tensor

from marl_algo_common.saving import Saved
from marl_core import Context, NoSettings, State, Stats, Transition

Valuer = Callable[[Tensor], Tensor]
"""Values [steps, candidates, outputs] of joint actions [steps, candidates, agents, ...].

A team has one output, unless each agent has a value of its own.
"""


@frozen(kw_only=True, eq=False)
class Successors:
    """What a learner knows of the states that a batch led to. No gradient passes through it."""

    batch: Transition
    greedy: Tensor  # [steps, agents] indices, or [steps, agents, dimensions] in [−1, 1]
    free: Tensor  # bool, of the same shape: false for a dead agent, and for padding
    chooser: Valuer  # the online networks under double Q, and otherwise `evaluator` itself
    evaluator: Valuer  # the target networks
    utilities: Tensor | None = None  # the chooser's, [steps, agents, actions], if discrete
    legal: Tensor | None = None  # bool, of that shape
    progress: float = 0.0  # of the run, for schedules


class Target(Protocol):
    """Built as `cls(settings, context)`."""

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        """[steps, outputs], and numbers to log."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Greedy(Saved):
    """The target networks' value of the greedy action."""

    def __init__(self, settings: NoSettings, context: Context) -> None:
        """It has nothing to set."""

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        return successors.evaluator(successors.greedy[:, None])[:, 0], {}
