"""Learning what a task doesn't declare, by playing a few short episodes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from attrs import evolve, frozen

from marl_core import EnvSpec, random_actions, team_table
from marl_env_gym.private_random import PrivateRandom, PrivateStates, global_states, same_states
from marl_env_gym.simulator import Simulator
from marl_env_gym.spaces import flat_observation_space

_STEPS = 20
_UNUSED_SEED = 2


@frozen(kw_only=True)
class Traits:
    spec: EnvSpec
    draws_globally: bool = False  # from `random` or `np.random`; the rest assume `PrivateRandom`
    remembers: bool  # an episode depends on those before it
    repeats: bool  # a new simulator gives the same episode for the same seed
    frame_rate: float


def probe(make: Callable[[], gymnasium.Env[Any, Any]]) -> Traits:
    with PrivateStates().in_use(_UNUSED_SEED):
        before = global_states()
        traits = _play(make)
        if same_states(before, global_states()):
            return traits
    return evolve(_play(partial(PrivateRandom, make)), draws_globally=True)


def _play(make: Callable[[], gymnasium.Env[Any, Any]]) -> Traits:
    simulator = Simulator(make)
    task = simulator.task
    spec = EnvSpec(
        observation=flat_observation_space(task.observation_space),
        action=simulator.action_space,
        horizon=task.spec.max_episode_steps if task.spec else None,
    )
    first = _episode(simulator, spec, seed=0)
    if simulator.success is not None:
        spec = evolve(spec, metrics=("success", "final_success"), score="success")
    _episode(simulator, spec, seed=1)
    repeats_when_used = _episode(simulator, spec, seed=0) == first
    task.close()
    repeats = repeats_when_used
    if not repeats_when_used:
        fresh = Simulator(make)
        repeats = _episode(fresh, spec, seed=0) == first
        fresh.task.close()
    # Shimmy states a frame's milliseconds as its rate, so a task's time step is trusted first.
    seconds = getattr(task.unwrapped, "dt", None)
    rate = (
        1 / seconds
        if isinstance(seconds, float) and seconds > 0
        else task.metadata.get("render_fps")
    )
    return Traits(
        spec=spec,
        remembers=repeats and not repeats_when_used,
        repeats=repeats,
        frame_rate=rate or 30.0,
    )


def _episode(simulator: Simulator, spec: EnvSpec, seed: int) -> bytes:
    """All that the start of a random episode shows."""
    rng = np.random.default_rng(seed)
    simulator.reset(seed)
    table = team_table(simulator.features[None, None], np.ones(1, bool))
    seen = [simulator.features]
    while simulator.running and len(simulator.actions) < _STEPS:
        outcome = simulator.step(random_actions(spec, table, rng)[0])
        seen += [np.array(outcome), simulator.features]
    return np.concatenate(seen).tobytes()
