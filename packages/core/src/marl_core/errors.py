"""The errors that users see, and the phrases that make them useful."""

import difflib
import re
import shlex
from collections.abc import Iterable
from importlib import metadata


class UsageError(Exception):
    """Something that the user can mend. The message names the cause and the remedy."""


class NonFiniteError(UsageError):
    """A NaN or an infinity appeared. The message names where."""


class IllegalActionError(UsageError, ValueError):
    """An environment was given an action that its spec or mask rules out."""


class CannotDrawError(Exception):
    """An environment can't draw itself on this machine."""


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
