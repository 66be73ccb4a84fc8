"""Keeping standard output for the result, whatever plugins and simulators print."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from marl_core.cli import options


class _Pipe(io.FileIO):
    """It drops what its reader is no longer there for."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _writer(descriptor: int, like: TextIO) -> TextIO:
    like.flush()
    pipe = io.BufferedWriter(_Pipe(descriptor, "w", closefd=False))
    return io.TextIOWrapper(pipe, like.encoding, like.errors, line_buffering=True)


def outlast_readers() -> None:
    """Let a command finish, and write its files, although a reader such as `head` has left."""
    if sys.stdout and not sys.stdout.isatty():
        sys.stdout = _writer(1, sys.stdout)
    if sys.stderr and not sys.stderr.isatty():
        sys.stderr = _writer(2, sys.stderr)


def reserve_stdout() -> None:
    """Send what compiled code and child processes print to standard error, from now on.

    It is never undone, because C's buffers are flushed only as the process ends.
    """
    sys.stdout = _writer(os.dup(1), sys.stdout)
    os.dup2(2, 1)


@contextmanager
def only_json() -> Iterator[None]:
    """Let only `print_json` reach standard output. A command that never calls it prints its own."""
    real, printed, result = sys.stdout, io.StringIO(), io.StringIO()
    token = options.json_stream.set(result)
    try:
        with redirect_stdout(printed):
            yield
    except (Exception, KeyboardInterrupt):
        sys.stderr.write(printed.getvalue())
        printed.truncate(0)
        raise
    finally:
        options.json_stream.reset(token)
        if result.getvalue():
            sys.stderr.write(printed.getvalue())
        real.write(result.getvalue() or printed.getvalue())
        real.flush()
