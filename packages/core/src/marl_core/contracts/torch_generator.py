"""torch's global generator as a part of the run, so that stock layers repeat and resume exactly.

Core never imports torch. Where no component has, there is nothing to do.
"""

import sys
from typing import Any

import numpy as np

from marl_core.contracts.plain_data import State


class TorchGenerator:
    """Within `with`, torch draws from this stream. Afterwards, the outer one goes on untouched."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._states: dict[str, Any] = {}  # by device
        self._outer: list[tuple[Any, Any]] = []

    def __enter__(self) -> None:
        if (torch := sys.modules.get("torch")) is None:
            return
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            self._outer.append((generator, generator.get_state()))
            if (own := self._states.get(str(generator.device))) is None:
                generator.manual_seed(self._seed)
            else:
                generator.set_state(torch.from_numpy(own) if isinstance(own, np.ndarray) else own)

    def __exit__(self, *_: object) -> None:
        while self._outer:
            generator, outer = self._outer.pop()
            self._states[str(generator.device)] = generator.get_state()
            generator.set_state(outer)

    def state(self) -> State:
        return {device: np.asarray(own) for device, own in self._states.items()}

    def restore(self, state: State) -> None:
        self._states |= state
