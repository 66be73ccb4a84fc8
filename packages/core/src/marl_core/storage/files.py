"""Writing files whole or not at all, and reading TOML."""

import os
import shutil
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import safetensors

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer

SCRATCH = ".partial"


MAX_FILE_BYTES = 1_000_000


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A context manager that turns a full disk or a missing permission into a `UsageError`."""
    try:
        yield
    except (OSError, safetensors.SafetensorError) as error:
        raise UsageError(
            f"{readable(path)} could not be written ({getattr(error, 'strerror', None) or error}). "
            "What was saved before is intact."
        ) from error


def readable(path: Path) -> Path:
    """A claimed folder is reached through a descriptor, which would tell a reader nothing."""
    return path.resolve() if path.is_relative_to("/proc") else path


@contextmanager
def replacing(path: Path, *, exclusive: bool = False) -> Iterator[Path]:
    """A scratch path whose content replaces `path` whole, or not at all.

    A writer that has the folder to itself says so, and then also clears what a kill left.
    """
    with _drafting(path, exclusive) as draft:
        yield draft
        _sync(draft)
        draft.replace(path)


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """A scratch path whose content becomes the new file `path`. It never overwrites one."""
    with _drafting(path, exclusive=False) as draft:
        yield draft
        _sync(draft)
        try:
            path.touch(exist_ok=False)  # of two writers, only one gets past this
        except FileExistsError:
            raise UsageError(
                f"{path} appeared while this command worked, and is kept. Choose another name."
            ) from None
        draft.replace(path)


@contextmanager
def _drafting(path: Path, exclusive: bool) -> Iterator[Path]:
    # A folder, as safetensors makes temporary files of its own that a kill would strand.
    scratch = path.parent / (SCRATCH if exclusive else f"{SCRATCH}-{uuid.uuid4().hex}")
    shutil.rmtree(scratch, ignore_errors=True)  # it refuses to follow a link, and mkdir then fails
    try:
        with writing(path):
            scratch.mkdir()
            yield scratch / path.name
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def require_new(path: Path, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse an output that would overwrite a file, or that could not be written."""
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists. Choose another name, or delete it first.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} to write {path.name} in.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} must end in one of: {', '.join(suffixes)}.")


def write_text(path: Path, text: str) -> None:
    with replacing(path, exclusive=True) as draft:
        draft.write_text(text, encoding="utf-8")


def damaged(path: Path, how: str) -> UsageError:
    return UsageError(
        f"{readable(path)} is damaged: {how}. Nothing was changed; restore it from a copy."
    )


def read_toml(path: Path) -> Layer:
    """Read a TOML file, and raise `UsageError` if it is missing, too large or malformed."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"{path} is too large for a configuration: the limit is 1 MB.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path} can't be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
