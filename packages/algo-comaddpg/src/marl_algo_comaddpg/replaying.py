"""What DDPG and DQN share: a warm-up, updates that fall due, target networks, and saving."""

import copy
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_comaddpg.config import ReplaySettings
from marl_algo_comaddpg.networks import Scaled
from marl_algo_common import (
    Adam,
    Pace,
    Saved,
    linear,
    prepare_torch,
    require_update,
    restore_module,
)
from marl_core import Array, Buffer, Context, Policy, Stats, Transition, Transitions, UsageError
from marl_core.toolkit import Means

M = TypeVar("M", bound=Scaled)
_SCALING_SAMPLE = 4_000


class Replaying(Saved, Generic[M]):
    """A subclass supplies `act`, `learn`, `policy` and `load_policy`."""

    saved: ClassVar[tuple[str, ...]] = (
        "_online",
        "_target",
        "_optimisers",
        "_rng",
        "_pace",
        "_adopted",
    )
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 256_000,
        "copies": 64,
        "log_every": 12_800,
        "buffer": {"name": "replay", "capacity": 100_000},
        "eval": {"every": 25_600, "episodes": 32, "copies": 32},
    }

    def __init__(
        self, settings: ReplaySettings, context: Context, buffer: Buffer, model: M
    ) -> None:
        self._schedule, self._context, self._buffer = settings, context, buffer
        self._device = prepare_torch(context)
        require_update(model, settings.batch_size, "the widths or learner.batch_size")
        self._online = model.to(self._device)
        self._target = copy.deepcopy(model).requires_grad_(False)
        self._optimisers: dict[str, Adam] = {}  # a subclass adds them
        self._rng = np.random.default_rng(context.seed)
        self._pace = Pace(
            buffer, settings.warmup_steps, settings.updates_per_step, settings.batch_size
        )
        self._adopted = False

    def learn(self, batch: Transitions) -> Stats:
        raise NotImplementedError

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @property
    def _progress(self) -> float:
        return self._pace.steps / self._context.steps

    @property
    def _plays_at_random(self) -> bool:
        return self._pace.warming_up and not self._adopted

    def observe(self, transition: Transition) -> None:
        self._pace.add(transition)

    def update(self) -> Stats:
        settings, means = self._schedule, Means()
        share = linear(1, settings.final_rate_share, self._progress)
        for optimiser in self._optimisers.values():
            optimiser.rate_share = share
        first = self._pace.is_due() and not (self._pace.updates or self._adopted)
        if first and settings.standardise:
            sample = self._tensor(self._buffer.sample(_SCALING_SAMPLE).observation.features)
            for model in (self._online, self._target):
                model.fit(sample)
        for batch in self._pace.batches():
            means.add(self.learn(batch))
        return means.take()

    def why_untrained(self) -> str | None:
        return self._pace.why_untrained()

    def adopt(self, policy: Policy) -> None:
        if type(getattr(policy, "model", None)) is not type(self._online):
            raise UsageError("This learner can start only from a policy of its own kind.")
        for model in (self._online, self._target):
            restore_module(model, policy.state())
        self._adopted = True
