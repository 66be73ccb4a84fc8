"""Learning what a task doesn't declare, by playing a few episodes."""

from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve, frozen

from marl_core import Array, EnvSpec, UsageError, random_actions
from marl_core.toolkit import suggestion
from marl_env_gym.players import Player
from marl_env_gym.private_random import PrivateStates, global_states, same_states
from marl_env_gym.reports import flat_info
from marl_env_gym.simulator import Simulator, table_of

_MOST_EPISODES, _MOST_STEPS = 5, 2_000  # in which `info` must give a metric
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
    cancels: bool  # its agents' rewards vary, but their sum doesn't
    left_out: list[str]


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
    rewards: list[Array] = []
    task, first = simulator.player.task, _episode(simulator, spec, seed=0, rewards=rewards)
    if np.isnan(simulator.success()[0]):  # it may still say, in a longer episode or a better one
        spec = evolve(spec, optional_metrics=SUCCESS_METRICS)
    else:
        spec = evolve(spec, metrics=SUCCESS_METRICS, score="success")
    _episode(simulator, spec, seed=1, steps=_SHORT, rewards=rewards)
    paid = np.array(rewards)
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
        cancels=_cancels(paid),
        left_out=simulator.player.left_out,
    )


def _cancels(paid: Array) -> bool:
    """Rewards are [steps, agents]."""
    totals, rounding = paid.sum(axis=1), 1e-6 * np.abs(paid).max()
    is_zero = paid.any() and np.abs(totals).max() <= rounding
    return bool(is_zero or np.ptp(totals) <= rounding < np.ptp(paid, axis=0).max())


def _episode(
    simulator: Simulator,
    spec: EnvSpec,
    seed: int,
    steps: int = _LONG,
    rewards: list[Array] | None = None,
) -> bytes:
    """All that the start of a random episode shows. Its rewards are also added to `rewards`."""
    simulator.reset(seed)
    rng = np.random.default_rng(seed)
    seen: list[Array] = [simulator.view.all_seen()]
    while simulator.running and len(simulator.actions) < steps:
        view = simulator.step(random_actions(spec, table_of(spec, [simulator]), rng))
        if rewards is not None:
            rewards.append(view.reward)
        seen += [view.reward, np.array([view.terminated, view.truncated]), view.all_seen()]
    return np.concatenate(seen).tobytes()


def require_info_keys(simulator: Simulator, spec: EnvSpec, keys: Sequence[str]) -> None:
    """Random play goes on until `info` has given them all, which may take an episode's end."""
    rng, seen, episodes, steps = np.random.default_rng(0), set[str](), 0, 0
    while (
        episodes < _MOST_EPISODES
        and steps < (spec.horizon or 0) + _MOST_STEPS
        and not seen >= set(keys)
    ):
        if not simulator.running:
            simulator.reset(episodes)
        view = simulator.step(random_actions(spec, table_of(spec, [simulator]), rng))
        seen |= {key for info in view.infos for key in flat_info(info)}
        episodes, steps = episodes + (not simulator.running), steps + 1
    simulator.player.task.close()
    for key in keys:
        if key not in seen:
            shared = {name for name in seen if name.partition("/")[0] not in spec.agent_names}
            raise UsageError(
                f"The task's `info` never gave '{key}' in {steps:,} steps of random play. "
                f"{suggestion(key, shared)} "
                "If it is rare, also give it as an episode ends."
            )
