import numpy as np
import pytest
from PIL import Image

import marl_core
from marl_core import CannotDrawError, UsageError
from marl_core.runtime import recording
from marl_core.testing import ToyEnv


def test_a_recording_replays_in_the_environment(tmp_path):
    form = {"actions": "discrete", "agents": 2, "splitting": True, "edges": True}
    settings = {"env": form, "eval.copies": 2}
    evaluation = marl_core.evaluate(
        "random", env=ToyEnv, episodes=3, settings=settings, record=tmp_path
    )
    assert len(list(tmp_path.iterdir())) == 3
    for index, episode in enumerate(evaluation.per_episode):
        saved = np.load(tmp_path / f"episode-{index:04}.npz")
        env = marl_core.make_env(ToyEnv, 1, form)
        tables = [env.reset({0: int(saved["seed"])})]
        steps = [env.step(a) for a in np.split(saved["action"], np.cumsum(saved["rows"])[:-2])]
        tables += [step.observation for step in steps]
        np.testing.assert_array_equal(
            saved["observation"], np.concatenate([t.features for t in tables])
        )
        np.testing.assert_array_equal(saved["parent"], np.concatenate([s.parent for s in steps]))
        np.testing.assert_array_equal(saved["edges"], np.concatenate([t.edges for t in tables]))
        assert saved["reward"].sum() == episode["return"]
    with pytest.raises(UsageError, match="already in use"):
        marl_core.evaluate("random", env=ToyEnv, record=tmp_path)


class Clock(ToyEnv):
    frame_rate = 10.0

    def draw(self, copy):
        return np.full((4, 4, 3), 30 * self._games[copy]["time"], np.uint8)


@pytest.mark.parametrize(("limit", "stride"), [(300, 1), (4, 2)])
def test_an_animation_shows_the_first_episode(tmp_path, monkeypatch, limit, stride):
    monkeypatch.setattr(recording, "MAX_FRAMES", limit)
    seed = next(
        s
        for s in range(50)
        if marl_core.evaluate("random", env=Clock, seed=s).per_episode[0]["length"] == 6
    )
    marl_core.evaluate("random", env=Clock, seed=seed, record=tmp_path)
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (6 // stride + 1, 100 * stride)


def test_trajectories_are_kept_when_drawing_fails(tmp_path, caplog):
    class Blind(Clock):
        def draw(self, copy):
            raise CannotDrawError("No screen.")

    marl_core.evaluate("random", env=Blind, episodes=1, record=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["episode-0000.npz"]
    assert "No screen." in caplog.text
