"""Learning what a task doesn't declare, by playing a few episodes."""

from collections.abc import Callable

import numpy as np
from attrs import evolve, frozen

from marl_core import Array, EnvSpec, random_actions
from marl_env_gym.players import Player
from marl_env_gym.private_random import PrivateStates, global_states, same_states
from marl_env_gym.simulator import Simulator, table_of

SUCCESS_METRICS = ("success", "final_success")
_LONG, _SHORT = 250, 20  # the most steps of an episode that is compared, and of one in between
_UNUSED_SEED = 2


@frozen(kw_only=True)
class Traits:
    spec: EnvSpec
    draws_globally: bool = False  # from `random` or `np.random`; the rest assume private ones
    remembers: bool  # an episode depends on those before it
    repeats: bool  # a new simulator gives the same episode for the same seed
    frame_rate: float


def probe(make: Callable[[], Player]) -> Traits:
    with PrivateStates().in_use(_UNUSED_SEED):
        before = global_states()
        traits = _play(make, private=False)
        if same_states(before, global_states()):
            return traits
    return evolve(_play(make, private=True), draws_globally=True)


def _first_spec(simulator: Simulator) -> EnvSpec:
    """Some tasks give a mask only from their first step on."""
    simulator.reset(0)
    view, rng = simulator.view, np.random.default_rng(0)
    shared = {} if view.state is None else {"state": view.state.shape}
    spec = evolve(simulator.player.spec, masked=view.mask is not None, shared=shared)
    view = simulator.step(random_actions(spec, table_of(spec, [simulator]), rng))
    simulator.player.task.close()
    return evolve(spec, masked=spec.masked or view.mask is not None)


def _play(make: Callable[[], Player], private: bool) -> Traits:
    spec, simulator = (
        _first_spec(Simulator(make, private=private)),
        Simulator(make, private=private),
    )
    task, first = simulator.player.task, _episode(simulator, spec, seed=0)
    if np.isnan(simulator.success()[0]):  # it may still say, in a longer episode or a better one
        spec = evolve(spec, optional_metrics=SUCCESS_METRICS)
    else:
        spec = evolve(spec, metrics=SUCCESS_METRICS, score="success")
    _episode(simulator, spec, seed=1, steps=_SHORT)
    repeats_when_used = _episode(simulator, spec, seed=0) == first
    task.close()
    repeats = repeats_when_used
    if not repeats_when_used:
        fresh = Simulator(make, private=private)
        repeats = _episode(fresh, spec, seed=0) == first
        fresh.player.task.close()
    # Shimmy states a frame's milliseconds as its rate, so a task's time step is trusted first.
    seconds = getattr(task.unwrapped, "dt", None)
    rate = (
        1 / seconds
        if isinstance(seconds, float) and seconds > 0
        else getattr(task, "metadata", {}).get("render_fps")
    )
    return Traits(
        spec=spec,
        remembers=repeats and not repeats_when_used,
        repeats=repeats,
        frame_rate=rate or 30.0,
    )


def _episode(simulator: Simulator, spec: EnvSpec, seed: int, steps: int = _LONG) -> bytes:
    """All that the start of a random episode shows."""
    simulator.reset(seed)
    rng = np.random.default_rng(seed)
    seen: list[Array] = [simulator.view.all_seen()]
    while simulator.running and len(simulator.actions) < steps:
        view = simulator.step(random_actions(spec, table_of(spec, [simulator]), rng))
        seen += [view.reward, np.array([view.terminated, view.truncated]), view.all_seen()]
    return np.concatenate(seen).tobytes()
