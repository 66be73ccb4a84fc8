"""The processes that train one run together, as `torchrun` starts them."""

from typing import Any, TypeVar

T = TypeVar("T")


class Ranks:
    """A run's only process. For several, a plugin gives a subclass in the hook `marl_ranks`.

    Every rank must make the same calls in the same order.
    """

    rank, count = 0, 1

    def gather(self, value: T) -> list[T]:
        """Every rank's value, in their order. A value is arrays and plain data."""
        return [value]

    def sum(self, *numbers: float) -> list[float]:
        """Each of the numbers, summed over the ranks."""
        return list(numbers)

    def sum_in_place(self, tensor: Any) -> None:
        """Replace a tensor on the learner's device by its sum over the ranks."""

    def close(self) -> None:
        """The run has ended."""
