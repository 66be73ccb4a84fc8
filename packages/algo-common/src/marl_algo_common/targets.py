"""The kind of component `target`: the V(s′) in y = r + γ V(s′)."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from attrs import frozen
from attrs.validators import ge
from torch import Tensor

from marl_algo_common.equations.masks import masked
from marl_algo_common.saving import Saved
from marl_core import Context, Needs, NoSettings, State, Stats, Transition, setting

Valuer = Callable[[Tensor], Tensor]
"""Values [steps, candidates, outputs] of joint actions [steps, candidates, agents, ...].

A team has one output, unless each agent has a value of its own.
"""


@frozen(kw_only=True, eq=False)
class Successors:
    """What a learner knows of the states that a batch led to. No gradient passes through it."""

    batch: Transition
    greedy: Tensor  # [steps, agents] indices, or [steps, agents, dimensions] in [−1, 1]
    free: Tensor  # bool, of the same shape: false for a dead agent, and for padding
    chooser: Valuer  # the online networks under double Q, and otherwise `evaluator` itself
    evaluator: Valuer  # the target networks
    utilities: Tensor | None = None  # the chooser's, [steps, agents, actions], if discrete
    target_utilities: Tensor | None = None  # the evaluator's; None if they are the same
    legal: Tensor | None = None  # bool, of that shape
    progress: float = 0.0  # of the run, for schedules

    @classmethod
    def of_q_values(
        cls,
        batch: Transition,
        choosing: Tensor,
        evaluating: Tensor,
        mask: Tensor | None,
        *,
        agents: int = 1,
        progress: float = 0.0,
    ) -> "Successors":
        """From the next rows' Q-values, [rows, actions], of agents with values of their own."""
        legal, shape = torch.ones_like(choosing, dtype=torch.bool), (-1, agents, choosing.shape[1])
        if mask is not None:
            legal = torch.nn.functional.pad(mask, (0, shape[2] - mask.shape[1]))
            legal[:, 0] |= ~legal.any(dim=1)

        def valuer(q: Tensor) -> Valuer:
            return lambda actions: q.view(shape).gather(2, actions.mT).mT

        evaluator = valuer(evaluating)
        return cls(
            batch=batch,
            greedy=masked(choosing, mask).argmax(dim=1).view(shape[:2]),
            free=torch.from_numpy(batch.next_observation.active).to(legal.device).view(shape[:2]),
            chooser=evaluator if choosing is evaluating else valuer(choosing),
            evaluator=evaluator,
            utilities=choosing.view(shape),
            target_utilities=evaluating.view(shape),
            legal=legal.view(shape),
            progress=progress,
        )


class Target(Protocol):
    """The protocol of a rule that values the next state in a TD target.

    It is built as `cls(settings, context)`.
    """

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        """[steps, outputs], and numbers to log."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Greedy(Saved):
    """The target networks' value of the greedy action."""

    def __init__(self, settings: NoSettings, context: Context) -> None:
        """It has nothing to set."""

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        return successors.evaluator(successors.greedy[:, None])[:, 0], {}


class Smoothed(Saved):
    """TD3's target policy smoothing: the value of the greedy action plus clipped noise."""

    needs = Needs(actions="continuous")
    saved = ("_rng",)

    @frozen(kw_only=True)
    class Settings:
        noise: float = setting(
            0.2,
            "Standard deviation of the noise, for actions scaled to [−1, 1].",
            ge(0),
            known_as="target_policy_noise policy_noise",
        )
        noise_clip: float = setting(
            0.5, "The noise is clipped to plus and minus this.", ge(0), known_as="target_noise_clip"
        )

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings, self._rng = settings, np.random.default_rng([context.seed, 2])

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        greedy, clip = successors.greedy, self._settings.noise_clip
        noise = self._settings.noise * self._rng.standard_normal(greedy.shape, np.float32)
        shift = torch.from_numpy(noise.clip(-clip, clip)).to(greedy.device) * successors.free
        value = successors.evaluator((greedy + shift).clamp(-1, 1)[:, None])[:, 0]
        return value, {"target/clipped_noise": float((np.abs(noise) > clip).mean())}
