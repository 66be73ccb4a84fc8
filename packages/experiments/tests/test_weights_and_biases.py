from pathlib import Path

import pytest
from experiment_samples import config

import marl_core


def test_nothing_is_logged_unless_it_is_asked_for():
    marl_core.run(config(), out="run", progress=False)
    assert not Path("run/wandb").exists()


@pytest.mark.slow
def test_a_run_and_its_resumption_are_logged_under_one_id(monkeypatch, tmp_path):
    wandb = pytest.importorskip("wandb")
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(tmp_path)}
    for name, value in (offline | {"MARL_WANDB": "trial"}).items():
        monkeypatch.setenv(name, value)
    marl_core.run(config(), out="run", progress=False)
    marl_core.resume("run", steps=160, progress=False)
    wandb.teardown()
    files = list(Path("run/wandb").glob("offline-run-*/*.wandb"))
    assert len({file.name for file in files}) == 1
    logged = b"".join(file.read_bytes() for file in files)
    last = marl_core.read_run("run").metrics[-1]["eval/return"]
    assert all(text.encode() in logged for text in ("moody", "eval/return", repr(last)))
