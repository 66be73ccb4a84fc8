import numpy as np
import pytest
from afem_samples import MESHES, SMALL, refined
from PIL import Image

import marl_core


def test_each_step_is_pictured(tmp_path):
    marl_core.evaluate("oracle", env="afem", episodes=1, settings={"env": SMALL}, record=tmp_path)
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert animation.n_frames == 4


@pytest.mark.parametrize(
    ("mesh", "problem"),
    [
        ("plate_hole.msh", (MESHES / "plate_hole.toml").read_text()),
        ("channel.msh", 'pde = "stokes"\ninlet.inlet = 1\ndirichlet.walls = [0, 0]'),
        ("bracket.msh", None),
    ],
)
def test_a_result_is_pictured_in_colour(tmp_path, mesh, problem):
    refined(tmp_path, mesh, 1_500, problem, plot=tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as picture:
        assert (np.ptp(np.array(picture.convert("RGB")), axis=2) > 40).mean() > 0.1
