"""The kind of component `after-update`, which may measure or change the networks as they learn."""

from collections.abc import Sequence
from typing import Protocol

from attrs import frozen
from torch import Tensor, nn

from marl_algo_common.optimisers import Optimiser
from marl_core import State, Stats


@frozen(eq=False)
class TrainedNetwork:
    """One of a learner's networks. Its parameters hold the gradients of their latest step."""

    module: nn.Module
    optimiser: Optimiser  # which may also train other networks
    target: nn.Module | None = None  # its target network
    acts: bool = False  # true for an actor or a Q-network, and false for a critic or a mixer
    output_heads: int = 1  # the number of equal parts that its last layer's output is cut into


@frozen(kw_only=True, eq=False)
class Update:
    """What a component `after_update` is told of the update that has just moved the policy."""

    networks: Sequence[TrainedNetwork]
    count: int  # of updates so far
    previous: int  # the count when the component was last called
    progress: float  # of the run; it passes 1 if the run is extended
    entropy_weights: Tensor | None = None  # [dimensions], if the learner has them

    def passed(self, interval: int) -> bool:
        """Whether a multiple of so many updates has gone by since the last call."""
        return self.count // interval > self.previous // interval


class AfterUpdate(Protocol):
    """The protocol of a component that runs after each update, such as a reset.

    It is built as `cls(settings, context)`.
    """

    def after_update(self, update: Update) -> Stats:
        """Gives numbers to log."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
