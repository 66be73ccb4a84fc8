import pytest
from battle_samples import POST

from marl_core import make_env


@pytest.fixture
def battle(tmp_path):
    """A map of one ally at (10, 16) and these enemies, just reset."""

    def make(ally="marine", enemies=(("post", 14, 16),), more="", units=POST, limit=50):
        squads = ", ".join(f'{{unit = "{u}", count = 1, at = [{x}, {y}]}}' for u, x, y in enemies)
        allies = f'[{{unit = "{ally}", count = 1, at = [10, 16]}}]'
        text = f"limit = {limit}\nallies = {allies}\nenemies = [{squads}]\n{more}\n{units}"
        (tmp_path / "map.toml").write_text(text)
        env = make_env("battle", 1, {"map": str(tmp_path / "map.toml")})
        return env, env.reset({0: 0})

    return make
