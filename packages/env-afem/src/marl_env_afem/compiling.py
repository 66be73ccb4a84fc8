"""numba's decorator, with the function's types kept."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compiled at first use, kept on disk, and inlined into its compiled callers."""
    return cast("F", numba.njit(cache=True, inline="always")(function))
