"""SMAX's own functions, compiled for a batch of battles on the CPU."""

import io
import math
import os
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from marl_core import Array, UsageError
from marl_core.toolkit import suggestion

_NEEDED = ("jaxmarl", "jax", "flax", "chex", "jaxtyping")


class View(NamedTuple):
    """Each is [copies, ...]."""

    features: Array  # [agents, features]
    state: Array
    mask: Array  # [agents, actions]
    alive: Array  # [allies and then enemies]
    done: Array


class Simulator:
    """A battle is one float32 row: SMAX's own state, the latest reward, and then its `View`.

    Each array that goes into JAX or comes out costs about as much as a copy's step.
    """

    def __init__(self, map_name: str, options: dict[str, Any]) -> None:
        if not all(map(find_spec, _NEEDED)):
            raise UsageError(
                "SMAX needs JaxMARL. In a clone of marl-core: pip install "
                "'./packages/env-smax[jax]' && pip install --no-deps jaxmarl==0.2.0"
            )
        os.environ.setdefault("JAX_PLATFORMS", "cpu")  # or it would take a learner's GPU memory
        os.environ.setdefault("PJRT_NPROC", "1")  # a step is too small to share between threads
        import jax
        from jax.flatten_util import ravel_pytree

        # JaxMARL reports on its optional parts, after resetting the streams to the original ones.
        quiet = io.StringIO()
        with patch.multiple(sys, stdout=quiet, stderr=quiet, __stdout__=quiet, __stderr__=quiet):
            from jaxmarl.environments.smax import HeuristicEnemySMAX, smax_env

        if map_name not in (maps := smax_env.MAP_NAME_TO_SCENARIO):
            raise UsageError(f"SMAX has no map '{map_name}'. {suggestion(map_name, maps)}")
        self.task = task = HeuristicEnemySMAX(scenario=maps[map_name], **options)
        shapes = jax.eval_shape(task.reset, jax.random.key(0))[1]
        blank, self._unravel = ravel_pytree(
            jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        )
        self._size: int = len(blank)
        self._shapes: list[tuple[int, ...]] = []  # of the view's fields

        def key_of(words: Any) -> Any:
            return jax.random.wrap_key_data(words, impl="threefry2x32")

        def row(seen: Any, battle: Any, reward: Any) -> Any:
            masks, units = task.get_avail_actions(battle), battle.state
            features, mask = (jax.numpy.stack([x[a] for a in task.agents]) for x in (seen, masks))
            view = View(features, seen["world_state"], mask, units.unit_alive, units.done)
            self._shapes = [field.shape for field in view]
            return ravel_pytree((battle, reward, view))[0]

        def reset(words: Any) -> Any:
            seen, battle = task.reset(key_of(words))
            return row(seen, battle, 0.0)

        def step(words: Any, before: Any, actions: Any) -> Any:
            battle = self._unravel(before[: self._size])
            key = jax.random.fold_in(key_of(words), battle.state.step)
            orders = dict(zip(task.agents, actions, strict=True))
            seen, battle, rewards, *_ = task.step_env(key, battle, orders)
            return row(seen, battle, rewards[task.agents[0]])

        # `reset` is for one battle, since few end at a time.
        self.reset, self.step = jax.jit(reset), jax.jit(jax.vmap(step))

    def rewards(self, battles: Array) -> Array:
        return battles[:, self._size].astype(float)

    def view(self, battles: Array) -> View:
        fields, start = [], self._size + 1
        for shape, dtype in zip(self._shapes, (np.float32,) * 2 + (bool,) * 3, strict=True):
            columns = battles[:, start : (start := start + math.prod(shape))]
            fields.append(columns.astype(dtype).reshape(-1, *shape))
        return View(*fields)

    def units(self, battle: Array) -> Any:
        """SMAX's `State` of one battle."""
        return self._unravel(battle[: self._size]).state


@cache  # compiling takes seconds, and a run builds several environments
def simulator(map_name: str, **options: Any) -> Simulator:
    return Simulator(map_name, options)
