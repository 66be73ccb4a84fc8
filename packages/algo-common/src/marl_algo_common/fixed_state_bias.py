"""The measure `q-bias`: predictions on fixed states, against repeated rollouts from them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from attrs import evolve, frozen
from attrs.validators import ge, le

import marl_core
from marl_algo_common.q_bias import Predicting
from marl_core import Array, Choice, Context, Env, Policy, UsageError, Wrapper, chosen, setting
from marl_core.toolkit import Reseedable, build_on, closing, read_policy


class FixedStateBias:
    """The mean of Q less the discounted return. Every run of a task meets the same states."""

    @frozen(kw_only=True)
    class Settings:
        states: int = setting(
            1_000, "Number of states, each from its own episode.", ge(1), le(65_536)
        )
        rollouts: int = setting(8, "Number of rollouts from each state.", ge(1))
        visitor: Choice = chosen("policy", "random", "Baseline whose episodes hold the states.")

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def measure(self, folder: Path, components: Sequence[type | str]) -> float:
        settings, file = self._settings, read_policy(folder)
        policy = marl_core.load_policy(folder, components=components)
        table = file.evaluated_env
        env = marl_core.make_env(table.pop("name"), settings.states, table, file.wrappers)
        with closing(env):
            if file.shapers or not (isinstance(policy, Predicting) and env.spec.horizon):
                raise UsageError("q-bias needs a Q-learner's run, with a horizon and no shapers.")
            context = Context(spec=env.spec, copies=settings.states)
            visitor = build_on(settings.visitor, context, _unwrapped(env))
            predicted, returns = fixed_state_values(
                policy, env, visitor, settings.states, settings.rollouts
            )
        return float(predicted.mean() - returns.mean())


def _unwrapped(env: Env) -> Env:
    """A visitor only leads to the states, so it may look past the run's wrappers."""
    return _unwrapped(env.env) if isinstance(env, Wrapper) else env


def fixed_state_values(
    policy: Predicting, env: Env, visitor: Policy, states: int, rollouts: int
) -> tuple[Array, Array]:
    """Q, [states], and the discounted returns that follow, [rollouts, states].

    Each copy of `env` has one state, at a random time of the visitor's episode. It is restored by
    replaying that episode, which also builds up the policy's memory. Chance is then drawn anew
    for each rollout, if the environment can `reseed`; otherwise one rollout is made.
    """
    rng, seeds = np.random.default_rng(0), {copy: copy for copy in range(states)}
    history, lengths = _visit(env, visitor, seeds, rng)
    starts = rng.integers(lengths)
    predicted, returns = (
        np.zeros(states),
        np.zeros((rollouts if isinstance(env, Reseedable) else 1, states)),
    )
    for total in returns:
        table, time = env.reset(seeds), 0
        memory: Array = np.zeros((len(table.copy), policy.memory_size), np.float32)
        while table.running.any():
            if (arrived := starts == time).any():
                predicted[arrived] = policy.predict(table, memory)[arrived]
                if isinstance(env, Reseedable):
                    env.reseed({int(c): int(rng.integers(2**31)) for c in np.flatnonzero(arrived)})
            if (replayed := (starts > time)[table.copy]).any():
                # With one legal action, the policy plays and remembers the visitor's.
                only = history[time][:, None] == np.arange(env.spec.choice_counts[0])
                legal = True if table.mask is None else table.mask
                table = evolve(table, mask=np.where(replayed[:, None], only, legal))
            actions, memory = policy.act(table, memory, rng)
            step = env.step(actions)
            weights = np.where(time >= starts, policy.discount ** np.maximum(time - starts, 0), 0)
            total += weights * np.bincount(table.copy, step.reward)
            table, time = step.observation, time + 1
    return predicted, returns


def _visit(
    env: Env, visitor: Policy, seeds: dict[int, int], rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """Its actions at each time, and each episode's length."""
    table, history, lengths = env.reset(seeds), [], np.zeros(len(seeds), int)
    memory: Array = np.zeros((len(table.copy), visitor.memory_size), np.float32)
    while table.running.any():
        actions, memory = visitor.act(table, memory, rng)
        history.append(actions)
        lengths += table.running
        table = env.step(actions).observation
    return history, lengths
