"""The errors that users see, and the phrases that make them useful."""

import difflib
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata

_NO_MEMORY = re.compile("can't allocate memory|out of memory|not enough memory")
PLUGIN_FAULTS = (Exception, SystemExit)
"""What a guard around a plugin's code catches. Ctrl-C passes through."""


class UsageError(Exception):
    """Something that the user can mend. The message names the cause and the remedy."""


class NonFiniteError(UsageError):
    """A NaN or an infinity appeared. The message names where."""


class IllegalActionError(UsageError, ValueError):
    """An environment was given an action that its spec or mask rules out."""


class CannotDrawError(Exception):
    """An environment can't draw itself on this machine."""


class ComponentExitError(RuntimeError):
    """A component called `sys.exit`, which would otherwise pass for the command's own end."""


class Stopped(KeyboardInterrupt):
    """A signal stopped a command, whose exit status is then 128 plus the signal's number."""

    def __init__(self, signal_number: int, message: str = "") -> None:
        super().__init__(message)
        self.signal_number = signal_number


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn a component's `sys.exit`, and an allocation that failed, into errors that say so."""
    try:
        yield
    except SystemExit as error:
        raise ComponentExitError(
            f"A component called sys.exit({error.code!r}) before the work was done."
        ) from error
    except (MemoryError, RuntimeError) as error:
        # torch's allocators raise a RuntimeError.
        if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
            raise
        raise UsageError(
            f"The memory ran out ({str(error).partition(chr(10))[0] or 'MemoryError'}). "
            "Lower `copies`, or the sizes of the networks, batches or buffer."
        ) from error


def brief(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, or with them all when none is near."""
    by_lower_case = {name.lower(): name for name in sorted(known)}
    if nearest := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not by_lower_case:
        return "There are none."
    return f"Choose from: {', '.join(by_lower_case.values())}."


def missing_extra(purpose: str, distribution: str, extra: str) -> UsageError:
    """The error for an extra that isn't installed.

    The command names the extra's own requirements: `distribution[extra]` would send pip
    to an index, where the name may be a stranger's.
    """
    marker = re.compile(rf"""extra\s*==\s*['"]{re.escape(extra)}['"]""")
    requirements = [
        line.partition(";")[0].strip()
        for line in metadata.requires(distribution) or ()
        if marker.search(line)
    ]
    return UsageError(
        f"{purpose} needs the '{extra}' extra of {distribution}. "
        f"Install it with: pip install {shlex.join(requirements)}"
    )
