"""Rewards that reach an agent after it has left, which belong to its last action."""

import logging
from typing import Protocol, runtime_checkable

import numpy as np

from marl_algo_common.saving import Saved
from marl_core import Array, Buffer, Context, Transition

log = logging.getLogger(__name__)


@runtime_checkable
class Creditable(Protocol):
    """A buffer of transitions whose rewards can be raised afterwards."""

    def credit(self, steps: Array, agents: Array, rewards: Array) -> None:
        """Each is [count]. Steps count from the first ever added; forgotten ones are skipped."""


class LateRewards(Saved):
    """Adds each late reward of a fixed team to the stored step in which its agent last acted.

    It is discounted for the steps between, or leaving early would be a way to be paid sooner.
    """

    saved = ("_last_step", "_weight")

    def __init__(self, buffer: Buffer, context: Context, discount: float) -> None:
        self._buffer, self._discount, self._team = buffer, discount, context.spec.team or 1
        self._last_step: Array = np.zeros(context.copies * self._team, np.int64)
        self._weight: Array = np.zeros(len(self._last_step))  # γ^(steps since); 0 if it never acted
        self._warned = False

    def observe(self, transition: Transition, added: int) -> None:
        """`added` counts the steps that the buffer had been given before this transition's."""
        before = transition.observation
        step = added + np.cumsum(before.running)[before.copy] - 1
        self._last_step = np.where(before.acting, step, self._last_step)
        weight = np.where(before.acting, 1.0, self._discount * self._weight)
        self._weight = weight * transition.next_observation.running[before.copy]
        late = np.flatnonzero(weight * transition.reward * ~before.acting)
        if late.size and isinstance(self._buffer, Creditable):
            rewards = (weight * transition.reward)[late]
            self._buffer.credit(self._last_step[late], late % self._team, rewards)
        elif late.size and not self._warned:
            self._warned = True
            log.warning("The buffer has no `credit` method, so late rewards are not learned from.")
