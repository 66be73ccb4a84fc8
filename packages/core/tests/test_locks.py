from pathlib import Path

import pytest
from core_samples import Reinforce, contents, outcome, resume, train

from marl_core import UsageError, read_run
from marl_core.storage import locks


def moving(action):
    """A learner that does something to the folders in the middle of its run."""

    class Mover(Reinforce):
        updates = 0

        def update(self):
            self.updates += 1
            if self.updates == 50:
                action()
            return super().update()

    return Mover


@pytest.mark.parametrize("followed", [True, False])
def test_a_renamed_run_leaves_alone_the_run_that_took_its_name(tmp_path, monkeypatch, followed):
    if not followed:
        monkeypatch.setattr(locks, "_DESCRIPTORS", tmp_path / "absent")
    name, moved, second = tmp_path / "run", tmp_path / "moved", {}

    def rename_and_reuse():
        name.rename(moved)
        second.update(contents(train(name, seed=7, steps=20).folder))

    if followed:
        assert train(name, learner=moving(rename_and_reuse), checkpoint_every=0).folder == moved
        train(tmp_path / "unmoved", learner=moving(lambda: None))
        assert outcome(moved) == outcome(tmp_path / "unmoved")
    else:
        with pytest.raises(UsageError, match="was moved or deleted"):
            train(name, learner=moving(rename_and_reuse), checkpoint_every=0)
        assert read_run(moved).result.step == 49
    assert contents(name) == second


def test_a_component_that_changes_the_current_folder_does_not_move_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "elsewhere").mkdir()
    train(Path("run"), learner=moving(lambda: monkeypatch.chdir("elsewhere")))
    assert read_run(tmp_path / "run").result.status == "finished"


@pytest.mark.parametrize("link", ["metrics.jsonl", ".partial"])
def test_a_link_in_a_strangers_folder_is_never_written_through(tmp_path, link):
    folder, mine = train(tmp_path / "run").folder, tmp_path / "mine"
    mine.mkdir()
    for name in ("metrics.jsonl", "config.toml"):
        (mine / name).write_bytes((folder / "metrics.jsonl").read_bytes() + b"precious")
    before = contents(mine)
    (folder / link).unlink(missing_ok=True)
    (folder / link).symlink_to(mine if link == ".partial" else mine / link)
    with pytest.raises(UsageError):
        resume(folder, steps=400)
    assert contents(mine) == before
