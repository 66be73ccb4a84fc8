import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w
from experiment_samples import config, wait_for

import marl_core
from marl_core import UsageError
from marl_experiments import compare, tune
from marl_experiments.tuning.pruning import Pruner
from marl_experiments.tuning.record import Record, read_record
from marl_experiments.tuning.sampling import next_round
from marl_experiments.tuning.space import read_space

RATE = {"learner.rate": {"low": 1e-5, "high": 0.1, "log": True}}


def table(space=None, **learner):
    return config(steps=400, learner={"name": "moody", "rate": 1e-5, **learner}, tune=space or RATE)


@pytest.mark.slow
def test_tuning_mends_a_bad_setting_as_judged_on_fresh_seeds(cli):
    Path("tune.toml").write_text(tomli_w.dumps(table()))
    status, said, _ = cli(*["tune", "tune.toml", "--trials", "14", "--seeds", "4", "--out", "out"])
    assert (status, "tuned against given: better" in said) == (0, True)
    record = read_record(Path("out"))
    assert {trial.status for trial in record.trials} == {"finished", "pruned"}
    assert all((t.scores[-1][0] < 400) == (t.status == "pruned") for t in record.trials)
    best = tomllib.loads(Path("out/best.toml").read_text())
    assert best["learner"]["rate"] == record.best.settings["learner.rate"] > 1e-3
    assert marl_core.run("out/best.toml", out="again", progress=False).status == "finished"
    rows = compare("out").tasks[0].rows
    assert [(row.label, len(row.scores)) for row in rows] == [("tuned", 4), ("given", 4)]
    assert min(min(r.settings["seed"], r.settings["eval.seed"]) for r in rows[0].group.runs) > 14
    assert record.best.name in Path("out/report.html").read_text()


@pytest.mark.slow
def test_a_killed_tuning_goes_on_to_the_same_trials():
    Path("tune.toml").write_text(tomli_w.dumps(table()))
    whole = tune("tune.toml", "whole", trials=4, seeds=1, workers=1)
    command = [
        "-m",
        "marl_core",
        "tune",
        "tune.toml",
        "--trials",
        "4",
        "--seeds",
        "1",
        "--workers",
        "1",
        "--out",
        "out",
    ]
    with subprocess.Popen([sys.executable, *command]) as process:
        wait_for(Path("out/runs/trial-002/metrics.jsonl").exists)
        process.kill()
    assert tune("tune.toml", "out", trials=4, seeds=1, workers=1).trials == whole.trials
    with pytest.raises(UsageError, match="steps was 400, and is 500"):
        tune(table() | {"steps": 500}, "out", trials=4)


def test_failed_trials_are_named_and_tried_again_if_all_failed(cli):
    Path(os.environ["TROUBLE"]).touch()
    Path("tune.toml").write_text(tomli_w.dumps(table(trouble="raise")))
    command = ["tune", "tune.toml", "--trials", "1", "--seeds", "1", "--out", "out", "--json"]
    status, _, said = cli(*command)
    assert (status, "All 1 trials failed" in said, "a bad <b>mood</b>" in said) == (2, True, True)
    Path(os.environ["TROUBLE"]).unlink()
    assert json.loads(cli(*command)[1])["best"]["status"] == "finished"


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"learner.rat": [0.1]}, "learner.rat"),
        ({"learner.rate": 0.1}, "a list of values, or a range"),
        ({"learner.rate": {"low": 0.1}}, "a list of values, or a range"),
        (
            {"learner.rate": {"low": 0.2, "high": 0.1}},
            "low(` value must be smaller than or equal to the `| <= )high",
        ),
        (
            {"learner.rate": {"low": 0, "high": 1, "log": True}},
            "low(` value must be larger than| >) 0",
        ),
        ({"learner.rate": {"low": 0, "high": float("inf")}}, "finite"),
        ({"copies": {"low": 0, "high": 4}}, "copies"),
        ({"seed": [1, 2]}, "lucky"),
    ],
)
def test_a_bad_range_is_refused_before_anything_starts(space, message):
    with pytest.raises(UsageError, match=message):
        tune(table(space), "out", trials=2)
    assert not Path("out").exists()


def test_a_settings_own_type_decides_whether_its_range_is_whole():
    ranges = {"learner": {"rate": {"low": 0, "high": 1}}, "copies": {"low": 1, "high": 9}}
    space = read_space(
        ranges, lambda one: {k: float(v) if "rate" in k else v for k, v in one.items()}
    )
    (trial,) = next_round(Record(stated={}, space=space), 1, seed=0)
    assert 0 < trial.settings["learner.rate"] < 1
    assert type(trial.settings["copies"]) is int


@pytest.mark.parametrize("sign", [1, -1])
def test_later_trials_gather_at_the_optimum(sign):
    record = Record(stated={}, space={"x": {"low": 0.0, "high": 10.0}}, lower_is_better=sign < 0)
    for _ in range(20):
        for trial in next_round(record, 2, seed=0):
            trial.status, trial.scores = "finished", [[1, -sign * abs(trial.settings["x"] - 8)]]
            record.trials.append(trial)
    assert record.best.settings["x"] == pytest.approx(8, abs=0.2)
    assert sum(abs(trial.settings["x"] - 8) < 2 for trial in record.trials[20:]) > 12


@pytest.mark.parametrize(
    ("sign", "step", "score", "stops"),
    [(1, 52, 1.9, True), (1, 52, 2.1, False), (-1, 52, 2.1, True), (1, 10, -9, False)],
)
def test_a_trial_stops_below_the_median_once_its_grace_is_over(sign, step, score, stops):
    rivals = [[[10, rival], [50, rival]] for rival in range(5)]
    pruner = Pruner(rivals=rivals, metric="gain", sign=sign, interval=10, steps=100)
    assert pruner.stops([{"step": step, "eval/gain": score}]) == stops
