"""An environment whose copies are stepped in other processes."""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, cast

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Array, EnvSpec, Observation, Step
from marl_core.contracts.tables import check_actions, join_tables

_SECONDS_TO_CLOSE = 5
_ATTRIBUTES = ("spec", "file_digest", "source_digest", "episode_count")


class WorkerEnv:
    """Each worker has a slice of the copies, whose episodes depend on their seeds alone.

    Where the system can fork, `make` may be anything. Elsewhere it must be picklable.
    """

    def __init__(
        self,
        make: Callable[[int], Env],
        copies: int,
        workers: int,
        threads: int,
        forks: bool = True,
    ) -> None:
        forks &= "fork" in multiprocessing.get_all_start_methods() and sys.platform != "darwin"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        self._slices = np.array_split(np.arange(copies), min(workers, copies))
        self._pipes: list[Connection] = []
        self._processes: list[BaseProcess] = []
        self.close = weakref.finalize(self, _stop, self._pipes, self._processes)
        self._tables: list[Any] = [None] * len(self._slices)
        self.lost_copies: list[int] = []
        try:
            for index, own in enumerate(self._slices):
                ours, theirs = context.Pipe()
                arguments = theirs, make, len(own), threads, index > 0
                process = context.Process(target=_serve, args=arguments, daemon=True)
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                    process.start()  # Python warns of threads, but a worker uses none of ours
                theirs.close()
                self._pipes.append(ours)
                self._processes.append(process)
            about, *_ = map(self._answer, range(len(self._pipes)))
        except BaseException:
            self.close()
            raise
        self.spec: EnvSpec = about["spec"]
        vars(self).update(about)

    def _ask(self, method: str, arguments: Mapping[int, tuple[Any, ...]]) -> dict[int, Any]:
        """All the workers named compute at once."""
        _restore_sigpipe()
        for worker, own in arguments.items():
            with suppress(OSError):  # its answer will say that it has died
                self._pipes[worker].send((method, own))
        return {worker: self._answer(worker) for worker in arguments}

    def _answer(self, worker: int) -> Any:
        pipe, process = self._pipes[worker], self._processes[worker]
        try:
            while not pipe.poll(1):  # a simulator's own children may hold the pipe open
                if not process.is_alive():
                    raise EOFError
            failed, answer = pipe.recv()
        except (EOFError, OSError):
            process.join(_SECONDS_TO_CLOSE)
            status = process.exitcode or 0
            how = signal.Signals(-status).name if status < 0 else f"status {status}"
            raise UsageError(
                f"Worker {worker} of the environment ended with {how}. A run keeps its latest "
                "checkpoint, from which `marl-core resume` goes on."
            ) from None
        if failed:
            raise answer
        return answer

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        own = [
            {i: seeds[copy] for i, copy in enumerate(copies.tolist()) if copy in seeds}
            for copies in self._slices
        ]
        for worker, table in self._ask("reset", {i: (x,) for i, x in enumerate(own) if x}).items():
            self._tables[worker] = table
        self._joined = join_tables(self._tables)
        return self._joined

    def step(self, actions: Array) -> Step:
        check_actions(self.spec, self._joined, actions)
        firsts = np.cumsum([0, *(len(table.copy) for table in self._tables)])
        shares = np.split(actions, firsts[1:-1])
        steps: list[Step] = list(
            self._ask("step", {i: (x,) for i, x in enumerate(shares)}).values()
        )
        self._tables = [step.observation for step in steps]
        self._joined = join_tables(self._tables)
        return Step(
            observation=self._joined,
            parent=np.concatenate([step.parent + firsts[i] for i, step in enumerate(steps)]),
            reward=np.concatenate([step.reward for step in steps]),
            terminated=np.concatenate([step.terminated for step in steps]),
            truncated=np.concatenate([step.truncated for step in steps]),
            signals=_end_to_end([step.signals for step in steps]),
            metrics=_end_to_end([step.metrics for step in steps]),
        )

    def state(self) -> State:
        states = self._ask("state", dict.fromkeys(range(len(self._pipes)), ()))
        return {"workers": list(states.values()), "tables": list(map(attrs.asdict, self._tables))}

    def restore(self, state: State) -> None:
        lost = self._ask("restore", {i: (own,) for i, own in enumerate(state["workers"])})
        self.lost_copies = [int(self._slices[i][copy]) for i, own in lost.items() for copy in own]
        self._tables = [Observation(**table) for table in state["tables"]]
        self._joined = join_tables(self._tables)


def _end_to_end(named: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([arrays[name] for arrays in named]) for name in named[0]}


def _restore_sigpipe() -> None:
    """Libraries such as Gmsh reset it behind Python's back, and a dead pipe would then kill us."""
    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGPIPE, signal.getsignal(signal.SIGPIPE) or signal.SIG_IGN)


def _stop(pipes: Sequence[Connection], processes: Sequence[BaseProcess]) -> None:
    _restore_sigpipe()
    for pipe in pipes:
        with suppress(OSError), pipe:
            pipe.send(("close", ()))
    deadline = time.monotonic() + _SECONDS_TO_CLOSE
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _serve(
    pipe: Connection, make: Callable[[int], Env], copies: int, threads: int, quiet: bool
) -> None:
    # The run hears these too, and needs its workers in order to save.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    multiprocessing.current_process().daemon = False  # a simulator may have processes of its own
    logging.disable(logging.WARNING if quiet else logging.NOTSET)
    env: Any = None

    def obey(method: str, arguments: tuple[Any, ...]) -> object:
        nonlocal env
        if method == "make":
            env = make(copies)
            threadpool_limits(threads, "blas")
            return {name: getattr(env, name) for name in _ATTRIBUTES if hasattr(env, name)}
        answer = getattr(env, method)(*arguments)
        return list(getattr(env, "lost_copies", ())) if method == "restore" else answer

    order: tuple[str, tuple[Any, ...]] = ("make", ())
    with suppress(EOFError, OSError):
        while order[0] != "close":
            try:
                pipe.send((False, obey(*order)))
            except PLUGIN_FAULTS as error:
                pipe.send((True, _sendable(error)))
            order = pipe.recv()
    if close := getattr(env, "close", None):
        close()


def _sendable(error: BaseException) -> BaseException:
    """The same error with its traceback as a note or, if it can't be sent, one that quotes it."""
    error.add_note("In a worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
    try:
        return cast("BaseException", pickle.loads(pickle.dumps(error)))
    except Exception:
        return RuntimeError("".join(traceback.format_exception(error)))


def _die_with_parent() -> None:
    """In a thread, so that it also ends a simulator that is busy."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    while os.getppid() == parent.pid and parent.is_alive():
        parent.join(0.2)
    os._exit(1)
