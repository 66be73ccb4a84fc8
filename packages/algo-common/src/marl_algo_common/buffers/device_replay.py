"""A copy of a replay buffer's observations on a GPU, so that a batch's need not be sent there."""

import math

import numpy as np
import torch
from torch import Tensor

from marl_algo_common.buffers.replay import Replay
from marl_core import Array, Context, Transitions

_SHARE_OF_FREE_MEMORY = 0.5
_STEPS_IN_A_TRANSFER = 1_024


class DeviceReplay:
    """The buffer stays what is saved and drawn from. This catches up with it before each batch."""

    def __init__(self, replay: Replay, context: Context) -> None:
        self._replay, self._device, self._copied = replay, context.device, 0
        self._slots = min(replay.capacity, context.steps + context.copies)
        self._columns: dict[str, Tensor] = {}

    @classmethod
    def where_it_fits(cls, replay: Replay, context: Context) -> "DeviceReplay | None":
        spec, mirror = context.spec, cls(replay, context)
        pixels = sum(part.size * np.dtype(part.dtype).itemsize for part in spec.images.values())
        step_bytes = 2 * (spec.team or 1) * (4 * math.prod(spec.observation.shape) + pixels)
        room = _SHARE_OF_FREE_MEMORY * free_bytes(context.device)
        return mirror if 0 < mirror._slots * step_bytes <= room else None

    def resident(self, batch: Transitions) -> dict[int, tuple[Array, Tensor]]:
        """For `Model.resident`."""
        self._catch_up()
        keys = self._sent(batch.keys)
        arrays = {}
        for when, table in (("now", batch.observation), ("next", batch.next_observation)):
            arrays[f"{when}/features"] = table.features
            arrays |= {f"{when}/image/{name}": image for name, image in table.images.items()}
        return {
            id(array): (array, self._columns[name].index_select(0, keys).flatten(0, 1))
            for name, array in arrays.items()
        }

    def _catch_up(self) -> None:
        replay = self._replay
        for first in range(
            max(self._copied, replay.added - len(replay)), replay.added, _STEPS_IN_A_TRANSFER
        ):
            slots = (
                np.arange(first, min(first + _STEPS_IN_A_TRANSFER, replay.added)) % replay.capacity
            )
            places = self._sent(slots)
            for name, values in replay.columns(slots).items():
                if name.endswith("/features") or "/image/" in name:
                    rows = self._sent(values)
                    if name not in self._columns:
                        self._columns[name] = rows.new_empty(self._slots, *rows.shape[1:])
                    self._columns[name].index_copy_(0, places, rows)
        self._copied = replay.added

    def _sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def free_bytes(device: str) -> int:
    """Zero on a device that shares the host's memory, where a copy would gain nothing."""
    return torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else 0
