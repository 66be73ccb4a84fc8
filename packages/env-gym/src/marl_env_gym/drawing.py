"""Pictures of a task, from a second simulator that follows the first."""

import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from marl_core import Array, CannotDrawError
from marl_core.toolkit import missing_extra
from marl_env_gym.display import remember_opengl_failure, without_missing_devices
from marl_env_gym.simulator import Simulator
from marl_env_gym.tasks import PACKAGE


class Painter:
    """Keeps rendering, which is slow and may need a display, out of the simulators that count."""

    def __init__(self, make_rendering: Callable[[], Simulator]) -> None:
        self._make = make_rendering
        self._twin: Simulator | None = None
        self._followed: list[Array] | None = None

    def draw(self, simulator: Simulator) -> Array:
        if "rgb_array" not in getattr(simulator.player.task, "metadata", {}).get(
            "render_modes", ()
        ):
            raise CannotDrawError("The task has no 'rgb_array' render mode.")
        try:
            with without_missing_devices(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="glfw")  # the error below says more
                twin = self._catch_up(simulator)
                frame: Any = twin.player.task.render()
        except gymnasium.error.DependencyNotInstalled as error:
            raise CannotDrawError(str(missing_extra("Drawing", PACKAGE, "draw"))) from error
        except Exception as error:
            remember_opengl_failure(error)
            raise CannotDrawError(
                f"The task could not be drawn ({type(error).__name__}: {error}). "
                "Without a display, MuJoCo tasks need MUJOCO_GL=egl or MUJOCO_GL=osmesa."
            ) from error
        if not np.array_equal(twin.view.all_seen(), simulator.view.all_seen()):
            raise CannotDrawError(
                "The task doesn't repeat, so a picture would show another episode."
            )
        return np.array(frame, np.uint8)

    def close(self) -> None:
        """A graphics context that lives until Python exits fails noisily there."""
        if self._twin:
            self._twin.player.task.close()
        self._twin = self._followed = None

    def _catch_up(self, simulator: Simulator) -> Simulator:
        self._twin = self._twin or self._make()
        if self._followed is not simulator.actions:  # each episode has a list of its own
            assert simulator.seed is not None
            self._twin.reset(simulator.seed)
            self._followed = simulator.actions
        for action in simulator.actions[len(self._twin.actions) :]:
            self._twin.step(action)
        return self._twin
