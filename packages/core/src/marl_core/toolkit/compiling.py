"""numba's compiler, with a cache that is never a reason to fail. It needs the extra `numba`."""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, dispatcher, extending, serialize

from marl_core.contracts.errors import UsageError
from marl_core.storage.files import replacing

F = TypeVar("F", bound=Callable[..., Any])
_COMPILED = dispatcher.Dispatcher, extending._Intrinsic


def jit(**options: Any) -> Callable[[F], F]:
    """`numba.njit(cache=True, **options)`, with the function's types kept.

    A damaged cache is compiled again. Where no folder can be written, each process compiles.
    """

    def decorate(function: F) -> F:
        compiled: Any = numba.njit(**options)(function)
        # A .numba_config.yaml in the current folder could point at a stranger's pickles.
        if os.environ.get("NUMBA_CACHE_DIR", "") != numba.config.CACHE_DIR:  # type: ignore[attr-defined]
            return cast("F", compiled)
        with suppress(RuntimeError):  # numba's way of saying that it found no writable folder
            files: Any = caching.FunctionCache(function)  # type: ignore[no-untyped-call]
            files._cache_file = _CheckedFiles(files._impl, function.__module__)
            compiled._cache = files
        return cast("F", compiled)

    return decorate


@cache
def _compiled_into(module: str) -> bytes:
    """A digest of a module's constants, and of the files of the compiled functions that it imports.

    Both become part of the machine code, and numba's own cache notices a change in neither.
    """
    digest = hashlib.sha256()
    for name, value in getattr(sys.modules.get(module), "__dict__", {}).items():
        if name.isupper() and isinstance(value, int | float):
            digest.update(f"{name}={value}".encode())
        elif isinstance(value, _COMPILED) and (home := value.__module__) != module:
            digest.update(Path(inspect.getfile(sys.modules[home])).read_bytes())
            digest.update(_compiled_into(home))
    return digest.digest()


class _CheckedFiles:
    """A file for each signature, with a digest. numba's own have none, and hold machine code."""

    def __init__(self, implementation: Any, module: str) -> None:
        locator, self._module = implementation.locator, module
        self._folder, self._stem = Path(locator.get_cache_path()), implementation.filename_base
        self._origin = repr((numba.__version__, locator.get_source_stamp())).encode()

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{name}.nbc"

    def _digest(self, key: object, payload: bytes) -> bytes:
        """It also differs once numba, the function's file or what that imports has changed."""
        origin = self._origin + _compiled_into(self._module)
        return hashlib.sha256(origin + repr(key).encode() + payload).digest()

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
