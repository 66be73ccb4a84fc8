import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import core_samples
import pytest

SCRIPT = """
import ctypes, itertools, multiprocessing, sys, threading, time
sys.path.append({tests!r})
from core_samples import ToyEnv, train

def loop():
    while True:
        try:
            time.sleep(100)
        except BaseException:
            pass

def deadlock():  # in C, where no handler of Python's runs
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)

def pause():
    time.sleep(0.5)

def end_workers():
    for _ in range(2):
        worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=(100,))
        worker.start(), time.sleep(0.2), worker.terminate(), worker.join()
    time.sleep(2.5)

calls = itertools.count()

class Stuck(ToyEnv):
    def step(self, actions):
        if next(calls) == 50:
            print("there", flush=True)
            {trouble}()
        return super().step(actions)

train("run", env=Stuck)
"""


def started(folder, trouble):
    script = SCRIPT.format(tests=str(Path(core_samples.__file__).parent), trouble=trouble)
    process = subprocess.Popen([sys.executable, "-c", script], cwd=folder, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"there\n"
    return process


def status_of(folder):
    return json.loads((folder / "run/run.json").read_text())["status"]


def terminated_twice(process):
    try:
        for _ in range(2):
            time.sleep(0.1)
            process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    finally:
        process.kill()
    return process.returncode


@pytest.mark.parametrize("trouble", ["loop", "deadlock"])
def test_a_second_sigterm_ends_a_run_that_hangs(tmp_path, trouble):
    assert terminated_twice(started(tmp_path, trouble)) == 143
    assert status_of(tmp_path) == "running"


def test_two_sigterms_at_once_still_let_a_run_save(tmp_path):
    terminated_twice(started(tmp_path, "pause"))
    assert status_of(tmp_path) == "interrupted"


def test_a_simulators_own_workers_obey_sigterm_and_leave_the_run_alone(tmp_path):
    with started(tmp_path, "end_workers") as process:
        assert process.wait(timeout=60) == 0
    assert status_of(tmp_path) == "finished"
