"""SMAX's own functions, compiled for a batch of battles on the CPU."""

import io
import os
from contextlib import redirect_stdout
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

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
    """A batch of battles is a list of arrays, each [copies, ...], which are SMAX's own state."""

    def __init__(self, map_name: str, options: dict[str, Any]) -> None:
        if not all(map(find_spec, _NEEDED)):
            raise UsageError(
                "SMAX needs JaxMARL. In a clone of marl-core: pip install "
                "'./packages/env-smax[jax]' && pip install --no-deps jaxmarl==0.2.0"
            )
        os.environ.setdefault("JAX_PLATFORMS", "cpu")  # or it would take a learner's GPU memory
        import jax

        with redirect_stdout(io.StringIO()):  # it reports on its optional parts
            from jaxmarl.environments.smax import HeuristicEnemySMAX, smax_env

        if map_name not in (maps := smax_env.MAP_NAME_TO_SCENARIO):
            raise UsageError(f"SMAX has no map '{map_name}'. {suggestion(map_name, maps)}")
        self.task = task = HeuristicEnemySMAX(scenario=maps[map_name], **options)
        self._layout = jax.tree.structure(jax.eval_shape(task.reset, jax.random.key(0))[1])

        def key_of(words: Any) -> Any:
            return jax.random.wrap_key_data(words, impl="threefry2x32")

        def view(seen: Any, battle: Any) -> View:
            masks = task.get_avail_actions(battle)
            features, mask = (jax.numpy.stack([x[a] for a in task.agents]) for x in (seen, masks))
            units = battle.state
            return View(features, seen["world_state"], mask > 0, units.unit_alive, units.done)

        def reset(words: Any) -> tuple[list[Any], View]:
            seen, battle = task.reset(key_of(words))
            return jax.tree.leaves(battle), view(seen, battle)

        def step(words: Any, leaves: list[Any], actions: Any) -> tuple[list[Any], View, Any]:
            battle = jax.tree.unflatten(self._layout, leaves)
            key = jax.random.fold_in(key_of(words), battle.state.step)
            orders = dict(zip(task.agents, actions, strict=True))
            seen, battle, rewards, *_ = task.step_env(key, battle, orders)
            return jax.tree.leaves(battle), view(seen, battle), rewards[task.agents[0]]

        self.reset, self.step = jax.jit(jax.vmap(reset)), jax.jit(jax.vmap(step))

    def units(self, leaves: list[Array]) -> Any:
        """SMAX's `State` of one battle."""
        return self._layout.unflatten(leaves).state


@cache  # compiling takes seconds, and a run builds several environments
def simulator(map_name: str, **options: Any) -> Simulator:
    return Simulator(map_name, options)
