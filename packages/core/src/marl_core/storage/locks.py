"""Having a folder to oneself, whatever happens to its name."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from marl_core.contracts.errors import UsageError

LOCK = ".lock"
_DESCRIPTORS = Path("/proc/self/fd")


class Claim:
    """A locked folder. On Linux it is followed if it moves; elsewhere, moving it is an error."""

    def __init__(self, given: Path, descriptor: Path | None) -> None:
        self._given, self._absolute, self._descriptor = given, given.absolute(), descriptor
        self._identity = (descriptor or given).stat()

    def _is_at(self, path: Path) -> bool:
        with suppress(OSError):
            return os.path.samestat(path.stat(), self._identity)
        return False

    def require_unmoved(self) -> None:
        if not self._is_at(self._absolute):
            raise UsageError(
                f"{self._given} was moved or deleted while it was in use. "
                "Go on from where it is now."
            )

    @property
    def anchor(self) -> Path:
        """The path to write through. It never leads to another folder that took the name."""
        if self._descriptor is None:
            self.require_unmoved()
        return self._descriptor or self._absolute

    @property
    def path(self) -> Path:
        """Where the folder is now, for people and other programs."""
        return self._given if self._is_at(self._given) else self.anchor.resolve()


@contextmanager
def claimed(folder: Path) -> Iterator[Claim]:
    """Make the folder, and keep other processes out. The system frees it however this one ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = None
            if _DESCRIPTORS.is_dir():
                stack.callback(os.close, number := os.open(folder, os.O_RDONLY))
                descriptor = _DESCRIPTORS / str(number)
            claim = Claim(folder, descriptor)
            stack.enter_context(filelock.FileLock(claim.anchor / LOCK, blocking=False))
        except filelock.Timeout as error:
            raise UsageError(
                f"Another process is using {folder}. Wait for it, or stop it."
            ) from error
        except OSError as error:
            raise UsageError(f"{folder} can't be written to: {error.strerror}.") from error
        yield claim
