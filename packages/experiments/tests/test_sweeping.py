import json
import signal
import subprocess
from functools import partial
from pathlib import Path

import filelock
import pytest
from core_samples import contents, outcome
from experiment_samples import config, logged, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st

import marl_core
from marl_core import UsageError
from marl_experiments import pool, sweep
from marl_experiments.grid import expand, folder_name

RUNS = Path("out/runs")


def alone(**more):
    return outcome(marl_core.run(config(**more), progress=False).folder)


def test_a_sweeps_runs_equal_runs_made_alone_and_are_not_repeated(cli, sweep_command):
    table = config(sweep={"seed": [0, 1], "learner.rate": [0.01, 0.1]})
    status, text, _ = cli(*sweep_command(table)[1:])
    assert (status, "4 of 4 runs finished." in text) == (0, True)
    for seed, rate in ((0, 0.01), (1, 0.1)):
        learner = {"name": "moody", "rate": rate}
        assert outcome(RUNS / f"learner.rate={rate},seed={seed}") == alone(
            seed=seed, learner=learner
        )
    assert Path("out/report.html").exists()

    before = {folder: contents(folder) for folder in RUNS.iterdir()}
    table["sweep"]["seed"].append(2)
    result = json.loads(cli(*sweep_command(table)[1:], "--json")[1])
    assert (result["skipped"], len(result["runs"])) == (4, 6)
    assert {folder: contents(folder) for folder in before} == before

    for change, message in (
        ({"steps": 130}, "steps was 120, and is 130"),
        ({"sweep": {"seed": [0]}}, "no longer"),
    ):
        status, _, error = cli(*sweep_command(table | change)[1:])
        assert (status, message in error) == (2, True)


def test_failures_stop_nothing_else_and_are_tried_again(cli, sweep_command):
    Path("TROUBLE").touch()
    command = sweep_command(config(sweep={"learner.trouble": ["raise", "die", ""]}))[1:]
    status, text, _ = cli(*command)
    assert status == 1
    for part in ("1 of 3", "=raise. RuntimeError: a bad", "=die. Its process ended with SIGKILL"):
        assert part in text
    assert cli("compare", "out")[1].count("Left out, failed") == 2
    Path("TROUBLE").unlink()
    assert cli(*command)[0] == 0
    assert outcome(RUNS / "learner.trouble=die")[1] == alone()[1]

    marl_core.run(config(seed=5), out="out/by-hand", progress=False)
    assert "out/by-hand" in cli("compare", "out", "--json")[1]

    (RUNS / "learner.trouble=die/run.json").write_text("{")
    status, text, _ = cli(*command)
    assert (status, "damaged: learner.trouble=die" in text) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_sweep_leaves_no_workers_and_goes_on_exactly(cli, sweep_command, number):
    Path("SLOW").touch()
    command = [*sweep_command(config(steps=2000, sweep={"seed": [0, 1]})), "--workers", "1"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
    with subprocess.Popen(command, preexec_fn=heed) as process:
        wait_for(lambda: logged(RUNS / "seed=0") > 1)
        assert "Another process" in cli(*command[1:])[2]
        process.send_signal(number)
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    with filelock.FileLock("out/logs/seed=0.lock", timeout=30):  # a worker holds it while it lives
        assert marl_core.read_run(RUNS / "seed=0").result.status == "interrupted"
    assert not (RUNS / "seed=1").exists()
    assert "seed=1. Not started." in cli("compare", "out")[1]
    Path("SLOW").unlink()
    assert cli(*command[1:])[0] == 0
    assert outcome(RUNS / "seed=0") == alone(steps=2000)


def test_variants_presets_and_unquoted_keys():
    Path("base.toml").write_text("steps = 7\n[env]\nname = 'painted'\n[learner]\nname = 'moody'")
    Path("s.toml").write_text(
        "\ufeffpreset = 'base.toml'\n[sweep]\nenv.agents = [1, 2]\n"
        "[variants.plain]\n[variants.fast]\nlearner.rate = 0.5\n'eval.every' = 3\n",
        encoding="utf-8",
    )
    found = {
        p.name: (p.resolved["learner"]["rate"], p.resolved["eval"]["every"], p.resolved["steps"])
        for p in expand("s.toml")
    }
    assert found["fast,env.agents=2"] == (0.5, 3, 7)
    assert found["plain,env.agents=1"] == (0.03, 5000, 7)
    assert len(found) == 4


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({}, "nothing to sweep"),
        ({"sweep": {"seed": 3}}, "must be a list"),
        ({"sweep": {"seed": []}}, "must be a list"),
        ({"sweep": {"seed": [0, -1]}}, "seed=-1: Bad setting"),
        ({"sweep": {"seed": [0, True]}}, "whole number"),
        ({"sweep": {"seed": [1, 1.0]}}, "are the same"),
        ({"sweep": {"learner.rat": [1]}}, "Did you mean 'rate'"),
        ({"sweep": {"env.actions": ["continuous", "discrete"]}}, "doesn't fit"),
        ({"sweep": {"seed": [0]}, "variants": {"a": {"seed": 1}}}, "both swept and set"),
        ({"sweep": {"variants": {"a": {}}}}, r"\[variants.NAME\]"),
        ({"sweep": {"seed": list(range(101)), "steps": list(range(100))}}, "limit is 10,000"),
    ],
)
def test_nothing_starts_unless_all_is_valid(more, message):
    with pytest.raises(UsageError, match=message):
        sweep(config(**more), "out")
    assert not Path("out").exists()


def test_a_folder_of_other_things_is_refused():
    Path("out").mkdir()
    Path("out/notes.txt").touch()
    with pytest.raises(UsageError, match="already in use"):
        sweep(config(sweep={"seed": [0]}), "out")


def test_a_changed_initial_policy_is_a_changed_sweep():
    for seed in (0, 1):
        marl_core.run(config(seed=seed), out=f"first{seed}", progress=False)
    table = config(init_from="first0", sweep={"seed": [0]})
    assert not sweep(table, "out", reports=False).unfinished
    with pytest.raises(UsageError, match="init_from was"):
        sweep(table | {"init_from": "first1"}, "out")


@settings(max_examples=200, derandomize=True, database=None)
@given(
    st.lists(
        st.text("aA./-\\ $\né=,", max_size=4) | st.text(min_size=120),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
def test_folder_names_are_harmless_and_distinct(texts):
    for names in (
        [folder_name(t, {}) for t in texts],
        [folder_name(None, {"k": t}) for t in texts],
    ):
        assert names[0].lower() != names[1].lower()
        for name in names:
            assert set(name) <= set("abcdefghijklmnopqrstuvwxyz0123456789_.,=-")
            assert name[0] not in "-."
            assert len(name) < 120


def test_workers_never_outnumber_the_cores(monkeypatch):
    monkeypatch.setattr(pool.joblib, "cpu_count", lambda: 8)
    asked = [(None, 1), (None, 3), (2, 1), (99, 2), (None, 16)]
    assert [pool.worker_count(*pair) for pair in asked] == [8, 2, 2, 4, 1]


def test_a_sweep_runs_where_there_is_no_sigusr2(monkeypatch, tmp_path):
    (tmp_path / "windows").mkdir()
    (tmp_path / "windows/sitecustomize.py").write_text("import signal\ndel signal.SIGUSR2")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "windows"), prepend=":")
    assert not sweep(config(sweep={"seed": [0]}), "out", reports=False).unfinished


def test_a_sweep_whose_folder_is_renamed_starts_nothing_in_its_place():
    def rename(*_):
        Path("out").rename("moved")
        Path("out/logs").mkdir(parents=True)

    table = config(sweep={"seed": [0, 1]})
    with pytest.raises(UsageError, match="was moved"):
        sweep(table, "out", workers=1, reports=False, on_end=rename)
    assert not RUNS.exists()
    assert sweep(table, "moved", reports=False).skipped == 1
