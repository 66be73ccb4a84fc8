"""Images stored once, although consecutive steps and stacks of frames repeat them."""

from collections.abc import Mapping

import numpy as np

from marl_core import Array, Part, State

_MOST_STACKED = 16


class SharedFrames:
    """Turns images into references to `bytes`, of which equal ones from two steps in a row are one.

    An image with a short first axis is taken for a stack, and each of its frames is shared apart.
    """

    def __init__(self, part: Part) -> None:
        self._part = part
        is_stack = len(part.shape) > 2 and part.shape[0] <= _MOST_STACKED and part.size > 1_000
        self._frames = part.shape[0] if is_stack else 1
        self._earlier: dict[bytes, bytes] = {}
        self._latest: dict[bytes, bytes] = {}

    def next_step(self) -> None:
        self._earlier, self._latest = self._latest, {}

    def pack(self, images: Array) -> Array:
        """[steps, agents, ...] gives objects, [steps, agents, frames]."""
        flat = images.reshape(-1, self._part.size // self._frames)
        shared = (
            self._latest.setdefault(x, self._earlier.get(x, x))
            for x in map(np.ndarray.tobytes, flat)
        )
        return np.fromiter(shared, object, len(flat)).reshape(*images.shape[:2], self._frames)

    def unpack(self, references: Array) -> Array:
        joined = np.frombuffer(bytearray().join(references.ravel().tolist()), self._part.dtype)
        return joined.reshape(*references.shape[:2], *self._part.shape)


def frames_state(columns: Mapping[str, Array]) -> State:
    """Columns of references as numbers, with each distinct frame once. All have one size."""
    numbers: dict[bytes, int] = {}
    places = {
        name: np.array([numbers.setdefault(x, len(numbers)) for x in column.flat]).reshape(
            column.shape
        )
        for name, column in columns.items()
    }
    frames = np.frombuffer(b"".join(numbers), np.uint8).reshape(len(numbers), -1)
    return {"frames": frames, "places": places}


def restored_frames(state: State) -> dict[str, Array]:
    frames = np.fromiter(map(np.ndarray.tobytes, state.pop("frames")), object)
    return {name: frames[places] for name, places in state["places"].items()}
