import pytest
from PIL import Image

import marl_core


def test_a_task_draws_its_episode(tmp_path, monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    options = {"env": "gym:Pendulum-v1", "episodes": 2, "settings": {"env.max_episode_steps": 8}}
    assert marl_core.evaluate("random", record=tmp_path, **options) == marl_core.evaluate(
        "random", **options
    )
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (9, 50)


def test_a_task_that_cannot_draw_is_still_recorded(echo, tmp_path, caplog):
    echo()
    marl_core.evaluate("random", env="gym:Echo-v0", episodes=1, record=tmp_path)
    assert [path.suffix for path in tmp_path.iterdir()] == [".npz"]
    assert "no 'rgb_array' render mode" in caplog.text
