"""Q bias: what a frozen policy predicts, against what it goes on to collect."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import attrs
import numpy as np

from marl_core import Array, Env, Observation, Policy, RewardShaper

EPISODES = 32
_MOST_STEPS = 1_000  # of an episode without a horizon


@runtime_checkable
class Predicting(Policy, Protocol):
    """A policy whose bias is measured at each evaluation."""

    discount: float

    def predict(self, observation: Observation, memory: Array) -> Array:
        """[copies]: the discounted sum of all its agents' rewards that it expects."""


def bias(
    predicted: Array, rewards: Array, running: Array, cut_off: Array, discount: float
) -> dict[str, float]:
    """Means over the states visited.

    `predicted`, `rewards` and `running` are [steps, copies], and `cut_off` is [copies]. Q looks
    past a time limit, where no reward is seen. What follows is taken to be worth the mean return G
    itself, of which a state k steps before the limit then shows G (1 − γᵏ).
    """
    observed: Array = np.zeros(len(cut_off))
    unseen = cut_off.astype(float)
    total = seen = 0.0
    for reward, live in zip(rewards[::-1], running[::-1], strict=True):
        observed = np.where(live, reward + discount * observed, observed)
        unseen = np.where(live, discount * unseen, unseen)
        total += observed[live].sum()
        seen += (1 - unseen)[live].sum()
    q = float(predicted[running].mean())
    if not seen:
        return {"q/value/predicted": q}
    returned = float(total / seen)
    measured = {"q/value/predicted": q, "q/value/returned": returned, "q/bias": q - returned}
    return measured | ({"q/ratio": q / returned} if returned > 0 else {})


def measure(policy: Predicting, env: Env, shapers: Sequence[RewardShaper]) -> dict[str, float]:
    """On the same episodes every time. `env` has `EPISODES` copies of a fixed team."""
    rng = np.random.default_rng(0)
    observation = env.reset({copy: copy for copy in range(EPISODES)})
    memory: Array = np.zeros((len(observation.copy), policy.memory_size), np.float32)
    predicted, running = [], []
    rewards: list[Array] = []
    terminated = np.zeros(EPISODES, bool)
    while observation.running.any() and len(rewards) < (env.spec.horizon or _MOST_STEPS):
        predicted.append(policy.predict(observation, memory))
        actions, memory = policy.act(observation, memory, rng)
        step = env.step(actions)
        for shaper in shapers:
            step = attrs.evolve(step, reward=shaper.shape(observation, step)[0])
        rewards.append(np.bincount(observation.copy, step.reward))
        running.append(observation.running)
        observation, terminated = step.observation, terminated | step.terminated
    return bias(
        np.array(predicted), np.array(rewards), np.array(running), ~terminated, policy.discount
    )
