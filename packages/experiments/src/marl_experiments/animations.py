"""A trained policy at work, as the environment draws it."""

import io
import math
from functools import partial

from attrs import frozen
from PIL import Image

from marl_core import CannotDrawError, Drawable, Env, UsageError
from marl_experiments.runs import Run, Trusted

_SECONDS = 4
_FRAMES = (8, 60)
_LARGEST = (720, 720)
_LAST_FRAME_MS = 2_500


@frozen(kw_only=True)
class Film:
    label: str
    caption: str
    moving: bytes = b""  # WebP
    still: bytes = b""  # its last frame


class _DrawsNothingError(Exception):
    """The environment has no pictures, which needs no remark."""


def film(run: Run, label: str, trusted: Trusted) -> Film | None:
    """One held-out episode."""
    result = run.data.result
    play = partial(trusted.evaluator(run, episodes=1), run.folder)

    def require_drawable(world: Env) -> None:
        if not isinstance(world, Drawable):
            raise _DrawsNothingError

    try:
        scores = play(watch=require_drawable).metrics
        camera = _Camera(round(scores["length"]))
        play(watch=camera.look)
    except _DrawsNothingError:
        return None
    except (UsageError, CannotDrawError) as error:
        return Film(label=label, caption=f"There is no picture. {error}")
    score = f"{result.score} {scores[result.score]:.4g}"
    caption = f"Seed {run.settings['seed']}, on one unseen episode: {score}"
    return Film(label=label, caption=caption, moving=camera.webp(), still=camera.webp(first=-1))


class _Camera:
    """Draws a few seconds' worth of frames, spread over an episode of a known length."""

    def __init__(self, length: int) -> None:
        self._length, self._step, self._milliseconds = length, 0, 0
        self._frames: list[Image.Image] = []

    def look(self, world: Env) -> None:
        assert isinstance(world, Drawable)
        count = min(max(_SECONDS * world.frame_rate, _FRAMES[0]), _FRAMES[1])
        stride = math.ceil(self._length / count)
        self._milliseconds = round(1000 * min(stride, 3) / world.frame_rate)
        if self._step % stride == 0 or self._step == self._length:
            self._frames.append(Image.fromarray(world.draw(0)))
            self._frames[-1].thumbnail(_LARGEST)
        self._step += 1

    def webp(self, first: int = 0) -> bytes:
        (opening, *rest), file = self._frames[first:], io.BytesIO()
        durations = [self._milliseconds] * len(rest) + [_LAST_FRAME_MS]
        opening.save(
            file,
            "WEBP",
            save_all=True,
            append_images=rest,
            duration=durations,
            quality=85,
            method=0,
        )
        return file.getvalue()
