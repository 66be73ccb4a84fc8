"""Saving evaluated episodes as arrays, and the first as an animation."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from marl_core.contracts.errors import CannotDrawError, UsageError
from marl_core.contracts.optional import Drawable
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Array, Observation, Step
from marl_core.contracts.tables import rows_of, select_copy
from marl_core.storage.files import creating, writing

log = logging.getLogger(__name__)

MAX_FRAMES = 300
MAX_FRAME_SIZE = (480, 480)
MIN_FRAME_MS = 20  # browsers slow down a GIF with shorter frames


def require_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is already in use. Choose another --record.")


class Recorder:
    """Writes `episode-N.npz` for each episode, with its tables laid end to end."""

    def __init__(self, folder: Path, env: Env) -> None:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._first = 0
        self._seeds: Mapping[int, int] = {}
        self._episodes: dict[int, dict[str, list[Array]]] = {}
        self._animation = _Animation(env) if isinstance(env, Drawable) else None

    def begin(self, first: int, seeds: Mapping[int, int], observation: Observation) -> None:
        """A wave starts, in which copy 0 plays episode number `first`."""
        self._first, self._seeds = first, seeds
        self._episodes = {copy: defaultdict(list) for copy in seeds}
        for copy in seeds:
            self._add_table(copy, observation)

    def add(self, observation: Observation, actions: Array, step: Step) -> None:
        for copy, columns in self._episodes.items():
            if observation.running[copy]:
                rows = rows_of(observation, copy)
                columns["action"].append(actions[rows])
                columns["reward"].append(step.reward[rows])
                columns["parent"].append(step.parent[rows_of(step.observation, copy)] - rows.start)
                columns["terminated"].append(step.terminated[copy : copy + 1])
                columns["truncated"].append(step.truncated[copy : copy + 1])
                self._add_table(copy, step.observation)

    def end(self) -> None:
        for copy, columns in self._episodes.items():
            arrays: dict[str, Any] = {
                name: np.concatenate(parts) for name, parts in columns.items()
            }
            path = self._folder / f"episode-{self._first + copy:04}.npz"
            with creating(path) as draft:
                np.savez_compressed(draft, seed=self._seeds[copy], **arrays)
        if self._animation:
            self._animation.save(self._folder / "episode-0000.gif")
            self._animation = None

    def _add_table(self, copy: int, observation: Observation) -> None:
        table, columns = select_copy(observation, copy), self._episodes[copy]
        arrays = {
            "observation": table.features,
            "rows": np.array([len(table.copy)]),
            "active": table.active,
            "mask": table.mask,
            "edges": table.edges,
            "edge_features": table.edge_features,
            "edge_counts": None if table.edges is None else np.array([len(table.edges)]),
            **{f"image/{name}": data for name, data in table.images.items()},
            **{f"shared/{name}": data for name, data in table.shared.items()},
        }
        for name, array in arrays.items():
            if array is not None:
                columns[name].append(array)
        if copy == 0 and self._animation:
            try:
                self._animation.add_frame()
            except CannotDrawError as error:
                log.warning("Trajectories are saved without an animation. %s", error)
                self._animation = None


class _Animation:
    """Copy 0's frames, thinned evenly as a long episode goes on."""

    def __init__(self, env: Drawable) -> None:
        self._env = env
        self._frames: list[Image.Image] = []
        self._seen = 0
        self._stride = 1

    def add_frame(self) -> None:
        if self._seen % self._stride == 0:
            frame = Image.fromarray(self._env.draw(0))
            frame.thumbnail(MAX_FRAME_SIZE)
            self._frames.append(frame)
        self._seen += 1
        if len(self._frames) > MAX_FRAMES:
            self._frames, self._stride = self._frames[::2], self._stride * 2

    def save(self, path: Path) -> None:
        duration = max(MIN_FRAME_MS, round(1000 * self._stride / self._env.frame_rate))
        first, *rest = self._frames
        with creating(path) as draft:
            first.save(draft, save_all=True, append_images=rest, duration=duration, loop=0)
