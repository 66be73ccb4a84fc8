"""The kind of component `entropy`: a weight on each continuous action dimension's entropy."""

from typing import Protocol

from torch import Tensor

from marl_core import State, Stats, Transition


class EntropyWeights(Protocol):
    """The protocol of a component that weights each action dimension's entropy.

    It is built as `cls(settings, context)`.
    """

    @property
    def weights(self) -> Tensor:
        """[dimensions], on the context's device. With all at one, the entropy is the usual."""

    def observe(self, transition: Transition) -> Stats:
        """See a step of training, and perhaps change the weights. Gives numbers to log."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
