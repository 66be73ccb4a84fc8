"""Uniform replay of a fixed team's whole episodes."""

from collections import deque
from collections.abc import Iterable, Mapping
from typing import Final

import numpy as np
from attrs import frozen
from attrs.validators import ge, gt

from marl_core import (
    Array,
    Context,
    Episodes,
    Needs,
    State,
    Transition,
    UsageError,
    from_columns,
    require_memory,
    setting,
    to_columns,
)


class EpisodeReplay:
    """The buffer `episodes`, which stores and draws whole episodes without padding.

    An episode of T steps is T + 1 records, of which the last holds the final observation.
    """

    kind: Final = "episodes"
    needs = Needs(team="fixed", edges=False, fixed_sizes=True, images=True)
    check_settings = ({"capacity": 5}, {"megabytes": 0.01})

    @frozen
    class Settings:
        capacity: int = setting(
            5_000,
            "Number of episodes kept; the oldest give way.",
            ge(1),
            known_as="buffer_size size",
        )
        megabytes: float = setting(
            1_000.0, "Size in megabytes beyond which the oldest also give way.", gt(0)
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        self._spec, self._capacity = context.spec, settings.capacity
        self._most_bytes = int(settings.megabytes * 1e6)
        require_memory(self._most_bytes, "The episode buffer", "buffer.megabytes")
        self._layout: list[tuple[str, str, tuple[int, ...]]] = []
        self._open = [bytearray() for _ in range(context.copies)]
        self._episodes: deque[Array] = deque()
        self.bytes = self._dropped = 0
        self._rng = np.random.default_rng(context.seed)

    def __len__(self) -> int:
        return len(self._episodes)

    def add(self, transition: Transition) -> None:
        columns = to_columns(self._spec, transition)
        after = {f"now/{k[5:]}": columns.pop(k) for k in list(columns) if k.startswith("next/")}
        copies = np.flatnonzero(transition.observation.running)
        for copy, record in zip(copies.tolist(), self._records(columns), strict=True):
            self._open[copy] += record.data
        if (ended := columns["terminated"] | columns["truncated"]).any():
            finals = self._records({name: data[ended] for name, data in (columns | after).items()})
            for copy, record in zip(copies[ended].tolist(), finals, strict=True):
                self._keep(self._open[copy] + record.data)
                self._open[copy] = bytearray()
        self._make_room()

    def _records(self, columns: Mapping[str, Array]) -> Array:
        """[steps, bytes]."""
        if not self._layout:
            # The widest types first, so that every field is aligned.
            ordered = sorted(columns.items(), key=lambda item: -item[1].itemsize)
            self._set_layout((name, data.dtype.str, data.shape[1:]) for name, data in ordered)
        records = np.zeros(len(columns["action"]), self._dtype)
        for name, data in columns.items():
            records[name] = data
        return records.view(np.uint8).reshape(-1, self._dtype.itemsize)

    def _set_layout(self, fields: Iterable[tuple[str, str, Iterable[int]]]) -> None:
        self._layout = [(name, kind, tuple(shape)) for name, kind, shape in fields]
        self._dtype = np.dtype(self._layout, align=True)

    def _keep(self, episode: bytearray | Array) -> None:
        self._episodes.append(np.frombuffer(episode, self._dtype))
        self.bytes += len(episode)

    def _make_room(self) -> None:
        room = self._most_bytes - sum(map(len, self._open))
        while self._episodes and (len(self) > self._capacity or self.bytes > room):
            self.bytes -= self._episodes.popleft().nbytes
            self._dropped += 1
        if room < 0 or (self._dropped and not self._episodes):
            raise UsageError(
                f"The episodes being played don't fit in {self._most_bytes / 1e6:g} MB. Raise "
                "buffer.megabytes, use fewer copies, or give the task a time limit."
            )

    def sample(self, size: int) -> Episodes:
        picks = self._rng.choice(len(self), size, replace=size > len(self))
        episodes = [self._episodes[pick] for pick in picks.tolist()]
        columns = {}
        for name, *_ in self._layout:
            parts = [episode[name] for episode in episodes]
            columns[name] = np.concatenate([part[:-1] for part in parts])
            if name.startswith("now/"):
                columns[f"next/{name[4:]}"] = np.concatenate([part[1:] for part in parts])
        return Episodes(
            **from_columns(columns),
            lengths=np.array([len(episode) - 1 for episode in episodes]),
            keys=picks + self._dropped,
            weights=np.ones(size, np.float32),
        )

    def prioritise(self, keys: Array, errors: Array) -> None:
        """Draws are uniform."""

    def state(self) -> State:
        return {
            "layout": self._layout,
            "open": [np.array(episode, np.uint8) for episode in self._open],
            "episodes": [episode.view(np.uint8) for episode in self._episodes],
            "dropped": self._dropped,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self._set_layout(state["layout"])
        self._open = [bytearray(episode) for episode in state["open"]]
        self._episodes, self.bytes, self._dropped = deque(), 0, state["dropped"]
        for episode in state["episodes"]:
            self._keep(episode)
        self._rng.bit_generator.state = state["rng"]
