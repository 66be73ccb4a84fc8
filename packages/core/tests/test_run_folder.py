import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal

import pytest
from core_samples import (
    CLASSES,
    Lockstep,
    Reinforce,
    Smoothed,
    contents,
    metrics,
    outcome,
    resume,
    train,
)

import marl_core
from marl_core import Interrupted, UsageError
from marl_core.toolkit import claimed

RUN = {
    "steps": 12,
    "shapers": [Smoothed],
    "checkpoint_every": 0,
    "settings": {"copies": 4, "log_every": 4, "eval.every": 8, "eval.episodes": 2},
}


def killed_at(moment, work):
    """Do the work in a process that gets SIGKILL at its nth sync or rename. True if it did."""

    def doomed():
        calls = itertools.count(1)
        sync, rename = os.fsync, os.replace

        def die_in_writing(descriptor):
            if next(calls) == moment:
                if any(
                    path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))
                    for path in drafts()
                ):
                    os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
                os.kill(os.getpid(), signal.SIGKILL)
            sync(descriptor)

        def die_after_renaming(*arguments):
            rename(*arguments)
            if next(calls) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync, os.replace = die_in_writing, die_after_renaming
        work()

    def drafts():
        return work.folder.glob(".partial/*")

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


class Work:
    def __init__(self, function, folder, **arguments):
        self.function, self.folder, self.arguments = function, folder, arguments

    def __call__(self):
        self.function(self.folder, **self.arguments)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_every_write_of_a_run_loses_nothing(tmp_path):
    train(tmp_path / "whole", **RUN)
    for moment in itertools.count(1):
        work = Work(train, tmp_path / str(moment), **RUN)
        if not killed_at(moment, work):
            break
        if moment == 1:  # before the first checkpoint there is no run yet, and the folder is free
            work()
        resume(work.folder)
        assert outcome(work.folder) == outcome(tmp_path / "whole"), moment
        assert contents(work.folder).keys() == contents(tmp_path / "whole").keys()
    assert moment > 40


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_as_a_run_is_extended_loses_nothing(tmp_path):
    train(tmp_path / "whole", **RUN)
    resume(tmp_path / "whole", steps=16)
    for moment in range(1, 13):
        train(path := tmp_path / str(moment), **RUN)
        assert killed_at(moment, Work(resume, path, steps=16))
        resume(path, steps=16)
        assert outcome(path) == outcome(tmp_path / "whole"), moment


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("base", [Reinforce, Lockstep])
def test_a_signal_saves_and_the_run_goes_on_exactly(tmp_path, base, number):
    calls = itertools.count()

    class Signalled(base):
        def update(self):
            if next(calls) == 33:
                signal.raise_signal(number)
            return super().update()

    handler = signal.getsignal(number)
    with pytest.raises(Interrupted) as stop:
        train(tmp_path / "broken", learner=Signalled)
    assert (stop.value.result.status, stop.value.signal_number) == ("interrupted", number)
    assert 34 <= stop.value.result.step < 300
    assert signal.getsignal(number) is handler
    resume(tmp_path / "broken", components=[*CLASSES, Signalled])
    train(tmp_path / "whole", learner=Signalled)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_extending_keeps_schedules_and_the_configuration_still_repeats(tmp_path):
    spans = []

    class Scheduled(Reinforce):
        def update(self):
            spans.append(self.context.steps)
            return super().update()

    classes = [*CLASSES, Scheduled]
    train(tmp_path / "a", learner=Scheduled, steps=130)
    before = metrics(tmp_path / "a")
    resume(tmp_path / "a", steps=170, components=classes)
    assert resume(tmp_path / "a", steps=250, components=classes).step == 250
    assert metrics(tmp_path / "a")[: len(before)] == before
    assert spans == [130] * 250
    marl_core.run(
        tmp_path / "a/config.toml", out=tmp_path / "b", components=classes, progress=False
    )
    assert outcome(tmp_path / "b") == outcome(tmp_path / "a")
    marl_core.run(tmp_path / "a/config.toml", steps=20, out=tmp_path / "c", components=classes)
    assert spans[-1] == 20
    with pytest.raises(UsageError, match="above its 250"):
        resume(tmp_path / "a", steps=200, components=classes)


def edit(name, change):
    return lambda path: (path / name).write_bytes(change((path / name).read_bytes()))


DAMAGE = {
    "checkpoint.safetensors is damaged": edit("checkpoint.safetensors", lambda data: data[:-9]),
    "checksum is wrong": edit("checkpoint.safetensors", lambda data: data[:-9] + b"x" * 9),
    "checkpoint.safetensors is damaged: it is missing": lambda path: (
        path / "checkpoint.safetensors"
    ).unlink(),
    "run.json is damaged": edit("run.json", lambda data: data[:20]),
    "run.json is damaged: it is missing": lambda path: (path / "run.json").unlink(),
    "format 9, which is newer": edit(
        "run.json", lambda data: data.replace(b'"format": 3', b'"format": 9')
    ),
    "metrics.jsonl is damaged": edit("metrics.jsonl", lambda data: data[:-30]),
    r"was changed after the run began \(learner\)": edit(
        "config.toml", lambda data: data.replace(b"0.03", b"0.3")
    ),
    r"was changed after the run began \(steps\)": edit(
        "config.toml", lambda data: data.replace(b"steps = 300", b"steps = 900")
    ),
    "config.toml is not valid TOML": edit("config.toml", lambda data: data + b"["),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_folder_is_refused_and_left_as_it_is(tmp_path, message):
    train(tmp_path)
    DAMAGE[message](tmp_path)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=message):
        resume(tmp_path, steps=400)
    assert contents(tmp_path) == before


def test_resuming_a_finished_run_only_mends_its_policies(tmp_path):
    train(tmp_path)
    before = outcome(tmp_path)
    (tmp_path / "policy.safetensors").write_bytes(b"spoilt")
    (tmp_path / "best.safetensors").unlink()
    assert resume(tmp_path).status == "finished"
    assert outcome(tmp_path) == before


def test_a_second_process_is_kept_out(tmp_path):
    train(tmp_path)
    with claimed(tmp_path), pytest.raises(UsageError, match="Another process"):
        resume(tmp_path)


def test_a_class_must_be_passed_again(tmp_path):
    train(tmp_path)
    with pytest.raises(UsageError, match=r"components=\[ToyEnv\]"):
        resume(tmp_path, components=[])


def test_another_version_is_announced(tmp_path, install, samples, caplog):
    train(tmp_path / "run", env="toy")
    install("sample_plugin", samples, version="2.0")
    resume(tmp_path / "run", steps=301)
    assert "sample_plugin 1.0 is now 2.0" in caplog.text
    assert json.loads((tmp_path / "run/run.json").read_text())["versions"]["sample_plugin"] == "2.0"


def test_a_missing_plugin_is_named_and_the_folder_left_alone(tmp_path, install, samples):
    train(tmp_path / "run", env="toy")
    before = contents(tmp_path / "run")
    shutil.rmtree(tmp_path / "site/sample_plugin-0.dist-info")
    with pytest.raises(UsageError, match=r"needs sample_plugin 1\.0"):
        resume(tmp_path / "run", steps=400)
    assert contents(tmp_path / "run") == before


def test_a_save_that_runs_out_of_room_keeps_the_checkpoint(tmp_path):
    for name in ("whole", "cramped"):
        train(tmp_path / name)
    before, limits = contents(tmp_path / "cramped"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, (len(before["checkpoint.safetensors"]) // 2, limits[1])
    )
    try:
        with pytest.raises(UsageError, match="could not be written"):
            resume(tmp_path / "cramped", steps=400)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path / "cramped") == before
    for name in ("whole", "cramped"):
        resume(tmp_path / name, steps=400)
    assert outcome(tmp_path / "cramped") == outcome(tmp_path / "whole")
