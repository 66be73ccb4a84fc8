"""Ctrl-C and SIGTERM during a run: the first is noted for the loop, and a second is obeyed."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NUMBERS = (signal.SIGINT, signal.SIGTERM)
_GRACE_SECONDS = 2.0  # `timeout` and others send SIGTERM twice at once, and still expect a save
_undo_in_child: list[Callable[[], None]] = []


class StopRequest:
    def __init__(self) -> None:
        self.received: list[int] = []
        self.heeded = threading.Event()

    def should_stop(self) -> bool:
        """The loop asks where it can save. After a yes, its save is given time to finish."""
        if self.received:
            self.heeded.set()
        return bool(self.received)

    def note(self, number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in self.received:
            raise KeyboardInterrupt
        self.received.append(number)


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    request = StopRequest()
    if threading.current_thread() is not threading.main_thread():
        yield request
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    handlers = {number: signal.signal(number, request.note) for number in _NUMBERS}
    wakeup = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)

    def undo() -> None:
        signal.set_wakeup_fd(wakeup)
        for number, handler in handlers.items():
            signal.signal(number, handler)

    _undo_in_child.append(undo)
    threading.Thread(target=_watch, args=(reader, request), daemon=True).start()
    try:
        yield request
    finally:
        request.heeded.set()
        _undo_in_child.remove(undo)
        undo()
        writer.close()


def _watch(reader: socket.socket, request: StopRequest) -> None:
    """In a thread, since Python's handlers don't run while a simulator hangs in compiled code."""
    asked_before = False
    with reader:
        while byte := reader.recv(1):
            again = asked_before and byte[0] == signal.SIGTERM
            if again and not request.heeded.wait(_GRACE_SECONDS):
                os.write(2, b"Stopped without saving. The run keeps its latest checkpoint.\n")
                os._exit(128 + signal.SIGTERM)
            asked_before |= byte[0] in _NUMBERS


def _after_fork() -> None:
    """A simulator's own workers must obey their signals, and not pass them on as ours."""
    while _undo_in_child:
        _undo_in_child.pop()()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
