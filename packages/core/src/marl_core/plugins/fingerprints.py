"""Telling a user's own functions and classes apart, and noticing when their code changes."""

import inspect
import sysconfig
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_PLAIN = bool, int, float, str, bytes, type(None)


def variant_of(given: Any) -> str:
    """A suffix for a `partial`, a lambda or a closure, whose name doesn't say what it makes."""
    if isinstance(given, partial):
        traits = [variant_of(given.func), _plain([given.args, given.keywords])]
    elif isinstance(given, FunctionType) and (given.__name__ == "<lambda>" or given.__closure__):
        seen = inspect.getclosurevars(given)
        # A list that it holds may be a log, which grows from call to call.
        values = {
            k: v for k, v in {**seen.globals, **seen.nonlocals}.items() if not isinstance(v, list)
        }
        traits = [
            *_instructions(given.__code__),
            _plain([values, given.__defaults__, given.__kwdefaults__]),
        ]
    else:
        return ""
    return f"_{zlib.crc32(repr(traits).encode()):08x}"


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        yield from _instructions(constant) if isinstance(constant, CodeType) else [_plain(constant)]


def _plain(value: Any) -> object:
    """What stays the same from one process to the next. An address in a `repr` wouldn't."""
    if isinstance(value, Mapping):
        return sorted((str(key), repr(_plain(item))) for key, item in value.items())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    return value if isinstance(value, _PLAIN) else getattr(value, "__name__", type(value).__name__)


def source_digest(definitions: Iterable[Any]) -> int:
    """A digest of the source of the user's own classes and functions among these.

    It includes their bases, and is 0 if there are none.

    What was typed at a prompt has no source, and counts as none.
    """
    sources: dict[str, None] = {}
    for given in definitions:
        for one in getattr(given, "__mro__", [getattr(given, "func", given)]):
            with suppress(OSError, TypeError, AttributeError):
                is_ours = one.__module__.startswith("marl_") or one.__name__ == "<lambda>"
                if not (is_ours or inspect.getfile(one).startswith(_LIBRARIES)):
                    sources[inspect.getsource(one)] = None
    return zlib.crc32("".join(sources).encode())
