"""numba's compiler, with a cache that is never a reason to fail. It needs the extra `numba`."""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

from marl_core.contracts.errors import UsageError
from marl_core.storage.files import replacing

F = TypeVar("F", bound=Callable[..., Any])


def jit(**options: Any) -> Callable[[F], F]:
    """`numba.njit(cache=True, **options)`, with the function's types kept.

    A damaged cache is compiled again. Where no folder can be written, each process compiles.
    """

    def decorate(function: F) -> F:
        dispatcher: Any = numba.njit(**options)(function)
        # A .numba_config.yaml in the current folder could point at a stranger's pickles.
        if os.environ.get("NUMBA_CACHE_DIR", "") != numba.config.CACHE_DIR:  # type: ignore[attr-defined]
            return cast("F", dispatcher)
        with suppress(RuntimeError):  # numba's way of saying that it found no writable folder
            cache: Any = caching.FunctionCache(function)  # type: ignore[no-untyped-call]
            cache._cache_file = _CheckedFiles(cache._impl)
            dispatcher._cache = cache
        return cast("F", dispatcher)

    return decorate


class _CheckedFiles:
    """A file for each signature, with a digest. numba's own have none, and hold machine code."""

    def __init__(self, implementation: Any) -> None:
        locator = implementation.locator
        self._folder, self._stem = Path(locator.get_cache_path()), implementation.filename_base
        self._origin = repr((numba.__version__, locator.get_source_stamp())).encode()

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{name}.nbc"

    def _digest(self, key: object, payload: bytes) -> bytes:
        """It also differs once numba or the function's source file has changed."""
        return hashlib.sha256(self._origin + repr(key).encode() + payload).digest()

    def load(self, key: object) -> object:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            digest, payload = content[:32], content[32:]
            if digest == self._digest(key, payload):
                return pickle.loads(payload)
        return None

    def save(self, key: object, compiled: object) -> None:
        payload = serialize.dumps(compiled)  # type: ignore[no-untyped-call]
        with suppress(UsageError), replacing(self._path(key)) as draft:  # a full disk only slows
            draft.write_bytes(self._digest(key, payload) + payload)
