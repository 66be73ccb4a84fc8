"""How the simulator is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast("F", njit(cache=True, error_model="numpy")(function))


def inner(function: F) -> F:
    """For one that makes no array. Counting references to its arguments would double its time."""
    return cast("F", njit(cache=True, error_model="numpy", _nrt=False)(function))  # type: ignore[call-overload]
