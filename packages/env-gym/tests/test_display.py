import os
import subprocess
import sys

import pytest

SCRIPT = """
import marl_core

for task in ("Reacher-v5", "Hopper-v5"):
    env = marl_core.make_env(f"gym:{task}", 1)
    env.reset({0: 0})
    try:
        env.draw(0)
    except marl_core.CannotDrawError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_each_mujoco_task_says_why_it_has_no_picture():
    pytest.importorskip("mujoco")
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=env, capture_output=True, text=True, check=True
    )
    assert done.stdout.count("MUJOCO_GL=egl") == 2
