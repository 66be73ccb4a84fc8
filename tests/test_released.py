"""What a release stored opens whole. `released/pin.py` made the archives, each with its release."""

import json
import tarfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import marl_core
import marl_experiments
from marl_algo_common import export

ARCHIVES = sorted(Path(__file__).with_name("released").glob("*.tar.xz"))
WITHOUT_FIXED_SIZE = ("asmr", "pomo")


def run_names(archive):
    with tarfile.open(archive) as file:
        return sorted(Path(name).stem for name in file.getnames() if name.endswith(".npz"))


RUNS = [
    pytest.param(archive, name, id=f"{archive.name[:7]}-{name}")
    for archive in ARCHIVES
    for name in run_names(archive)
]


@pytest.fixture
def unpacked(archive, tmp_path, monkeypatch):
    with tarfile.open(archive) as file:
        file.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def folder(unpacked, name):
    return Path("runs", name)


def stored_steps(name):
    """Each table that the release's policy saw, with the actions that it took."""
    with np.load(f"actions/{name}.npz") as file:
        for time in range(sum(key.endswith("/action") for key in file)):
            arrays = {key[2:]: file[key] for key in file if key.startswith(f"{time}/")}
            shared = {key[7:]: arrays.pop(key) for key in list(arrays) if "/" in key}
            actions = arrays.pop("action")
            yield marl_core.Observation(**arrays, shared=shared), actions


def assert_takes_the_stored_actions(source, name):
    agent, steps = marl_core.load_agent(source), list(stored_steps(name))
    assert steps
    for table, actions in steps:
        assert agent.act(table)[table.acting] == pytest.approx(actions[table.acting], abs=1e-5)


@pytest.mark.parametrize(("archive", "name"), RUNS)
def test_a_run_is_read_evaluated_fine_tuned_and_resumed(folder, name):
    stored = marl_core.read_run(folder)
    env, lines = stored.result.env, (folder / "metrics.jsonl").read_text().splitlines()
    assert stored.result.status == name.rpartition("-")[2]
    assert stored.metrics == list(map(json.loads, lines))
    assert_takes_the_stored_actions(folder, name)
    for source in (folder, folder / "best.safetensors"):
        assert stored.result.score in marl_core.evaluate(source, env=env, episodes=1).metrics

    quick = {"steps": 1, "settings": {"eval.episodes": 1}, "progress": False}
    marl_core.run(init_from=folder, env=env, out="tuned", **quick)
    assert_takes_the_stored_actions("tuned/initial.safetensors", name)

    steps = stored.config["steps"] + 30
    result = marl_core.resume(folder, steps=steps, env=env, progress=False)
    earlier, later = np.split(marl_core.read_run(folder).metrics, [len(stored.metrics)])
    assert (result.status, result.step >= steps) == ("finished", True)
    assert list(earlier) == stored.metrics
    assert any(key.startswith("loss/") for line in later for key in line)


@pytest.mark.slow
@pytest.mark.parametrize(("archive", "name"), RUNS)
def test_a_run_is_reported_and_exported(folder, name):
    result = marl_core.read_run(folder).result
    page = marl_experiments.write_report(folder, env=result.env).read_text(encoding="utf-8")
    assert f"Evaluated {result.score}" in page
    assert "There is no picture" not in page or "small_t" in result.env
    if name.startswith(WITHOUT_FIXED_SIZE):
        with pytest.raises(marl_core.UsageError, match="no fixed size"):
            export(folder, "policy.onnx")
        return
    shapes, (table, actions) = export(folder, "policy.onnx"), next(stored_steps(name))
    memory = np.zeros((len(table.copy), marl_core.load_policy(folder).memory_size), np.float32)
    arrays = {"observation": table.features, "mask": table.mask, "memory": memory}
    inputs = {key: arrays[key].reshape(-1, *shape[1:]) for key, shape in shapes.items()}
    exported = onnxruntime.InferenceSession("policy.onnx").run(["action"], inputs)[0]
    assert exported.reshape(actions.shape) == pytest.approx(actions, abs=1e-5)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name[:7])
def test_the_finished_runs_are_compared(unpacked, archive):
    comparison = marl_experiments.compare("runs")
    rows = [row for table in comparison.tasks for row in table.rows]
    compared = {row.group.runs[0].folder.name: row.scores[0] for row in rows}
    assert compared.keys() == {name for name in run_names(archive) if name.endswith("-finished")}
    assert {run.status for run in comparison.left_out} == {"unfinished"}
    for name, score in compared.items():
        summary = json.loads(Path("runs", name, "run.json").read_text())
        assert score == summary["evaluation"][summary["score"]]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name[:7])
@pytest.mark.slow
def test_a_half_finished_sweep_is_finished(unpacked):
    assert len(marl_experiments.compare("sweep").left_out) == 3
    result = marl_experiments.sweep("sweep.toml", "sweep", reports=False)
    assert (result.skipped, result.unfinished) == (3, [])
    (table,) = marl_experiments.compare("sweep").tasks
    assert [len(row.scores) for row in table.rows] == [3, 3]
    assert "6 of 6 runs" in marl_experiments.write_report("sweep").read_text(encoding="utf-8")
