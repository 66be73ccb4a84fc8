from afem_samples import SMALL
from PIL import Image

import marl_core


def test_each_step_is_pictured(tmp_path):
    marl_core.evaluate("oracle", env="afem", episodes=1, settings={"env": SMALL}, record=tmp_path)
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert animation.n_frames == 4
