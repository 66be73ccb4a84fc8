"""One run of a sweep, in a process of its own.

Its job comes as one line on standard input. When that closes, because the sweep asks or has
died, the run saves and stops.
"""

import base64
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle
import filelock
from attrs import frozen

import marl_core
from marl_core import UsageError
from marl_experiments.keys import Flat
from marl_experiments.layout import Slot

STOPPED = 128 + signal.SIGTERM
_SECONDS_TO_SAVE = 60
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


@frozen(kw_only=True)
class Job:
    slot: Slot
    config: dict[str, Any]
    env: str
    threads: int
    reports: bool
    imports: Sequence[str] = ()  # the user's own modules
    classes: str = ""  # from `packed_classes`
    pruning: dict[str, Any] | None = None  # the fields of a trial's `Pruner`

    def start(self) -> "subprocess.Popen[bytes]":
        self.slot.file("error").unlink(missing_ok=True)
        variables = os.environ | dict.fromkeys(_THREAD_COUNTS, str(self.threads))
        with self.slot.file("log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env=variables | ({} if self.reports else {"MARL_REPORT": "0"}),
                # So that Ctrl-C reaches it once, through the sweep: on POSIX, and on Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert process.stdin is not None
        order = [
            str(self.slot.sweep),
            self.slot.name,
            self.config,
            self.env,
            self.imports,
            self.classes,
            self.pruning,
        ]
        with suppress(BrokenPipeError):  # its exit status will tell
            unsent = json.dumps(order).encode() + b"\n"
            while unsent:  # a pipe may take only a part
                unsent = unsent[process.stdin.write(unsent) :]
        return process

    def finish(self, process: "subprocess.Popen[bytes]") -> None:
        """Stop the process if it is still at work, and note a death that it couldn't."""
        assert process.stdin is not None
        process.stdin.close()
        status = process.wait()
        if status not in (0, STOPPED, -signal.SIGTERM) and not self.slot.error():
            how = signal.Signals(-status).name if status < 0 else f"status {status}"
            self.slot.file("error").write_text(f"Its process ended with {how}.", encoding="utf-8")


def packed_classes(classes: Sequence[object]) -> str:
    """The user's own classes, as text for a worker. They never go into a run's folder.

    Those of a script or a notebook travel whole, and the others by name, with the search path.
    """
    if not classes:
        return ""
    try:
        packed = base64.b64encode(cloudpickle.dumps(classes)).decode()
    except (TypeError, pickle.PicklingError) as error:
        raise UsageError(
            f"A class can't be sent to the sweep's processes ({error}). Define it in a module."
        ) from error
    return json.dumps([[str(Path(entry).absolute()) for entry in sys.path], packed])


def _unpacked_classes(text: str) -> list[type]:
    if not text:
        return []
    path, packed = json.loads(text)
    sys.path[:] = dict.fromkeys([*path, *sys.path])
    return list(pickle.loads(base64.b64decode(packed)))


def _stop_when_closed(orders: BinaryIO) -> None:
    while orders.read(1024):
        pass
    signal.raise_signal(signal.SIGTERM)  # on Windows, os.kill would leave no time to save
    time.sleep(_SECONDS_TO_SAVE)
    os._exit(STOPPED)


def _train(
    folder: Path, config: Flat, env: str, components: list[Any], pruning: Flat | None
) -> None:
    callback = None
    if pruning:
        from marl_experiments.tuning.pruning import Pruner  # only a trial needs Optuna

        pruner = Pruner(**pruning)
        lines = marl_core.read_run(folder).metrics if (folder / "run.json").exists() else []
        if pruner.stops(lines):
            return

        def callback(line: dict[str, float]) -> bool:
            lines.append(line)
            return not pruner.stops(lines)

    if (folder / "checkpoint.safetensors").exists():
        marl_core.resume(folder, env=env, components=components, callback=callback)
    else:
        marl_core.run(config, out=folder, components=components, callback=callback)


def main() -> None:
    if hasattr(signal, "SIGUSR2"):  # Slurm's warning is for the parent; Windows has no such signal
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    # The pipe leaves standard input, where a simulator, or on Windows any library, would block.
    orders = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sweep, name, config, env, imports, classes, pruning = json.loads(orders.readline())
    threading.Thread(target=_stop_when_closed, args=(orders,), daemon=True).start()
    slot = Slot(Path(sweep), name)
    try:
        # The worker of a killed sweep may still be saving.
        with filelock.FileLock(slot.file("lock"), timeout=_SECONDS_TO_SAVE):
            components = [*imports, *_unpacked_classes(classes)]
            _train(slot.folder, config, env, components, pruning)
    except marl_core.Interrupted:
        sys.exit(STOPPED)
    except Exception as error:
        slot.file("error").write_text(f"{type(error).__name__}: {error}", encoding="utf-8")
        raise


if __name__ == "__main__":
    main()
