"""The loop of every off-policy learner: warm up, store steps, and update when one is due."""

import logging
from typing import Any, ClassVar, TypeVar

import torch
from torch import Tensor

from marl_algo_common.after_update import AfterUpdate, TrainedNetwork, Update
from marl_algo_common.buffers.device_replay import DeviceReplay
from marl_algo_common.buffers.episodes import EpisodeReplay
from marl_algo_common.buffers.replay import Replay
from marl_algo_common.entropy import EntropyWeights
from marl_algo_common.layers.arithmetic import Arithmetic
from marl_algo_common.layers.low_precision import precision_for
from marl_algo_common.learners.tensor_means import Measured, TensorMeans
from marl_algo_common.learners.torch_learner import TorchLearner
from marl_algo_common.learners.update_schedule import UpdateSchedule
from marl_algo_common.memory_estimates import require_update
from marl_algo_common.models.model import Model
from marl_algo_common.models.target_network import TargetNetwork
from marl_algo_common.targets import Successors, Target
from marl_core import (
    Array,
    Buffer,
    Context,
    Observation,
    Policy,
    Stats,
    Transition,
    UsageError,
    random_actions,
)

log = logging.getLogger(__name__)

M = TypeVar("M", bound=Model)
S = TypeVar("S")
_LEAST_SCALING_STEPS = 20
_SCALING_STEPS, _SCALING_GRAPHS = 4_000, 64  # drawn from the warm-up


class OffPolicyLearner(TorchLearner[S, M]):
    """The base class of learners that warm up, store steps and learn from replay.

    A subclass supplies `build_model`, `explore`, `learn` and `trained_networks`.

    Its settings have `batch_size`, `warmup_steps`, `updates_per_step`, `final_rate_share`,
    `target` and `after_update`. They may have `actor_interval`, `standardise`, `compiled`,
    `precision` and `entropy`.
    """

    saved: ClassVar[tuple[str, ...]] = (
        "target_network",
        "target",
        "after_update",
        "entropy",
        "schedule",
        "adopted",
    )

    def __init__(
        self, settings: S, context: Context, buffer: Buffer, *, followed: str = ""
    ) -> None:
        """`followed` names the part of the model that has a target network; by default, all."""
        super().__init__(settings, context, buffer)
        own: Any = self.settings
        self._batch_size: int = own.batch_size
        self._random_steps: int = getattr(own, "warmup_steps", 0)
        self._final_rate_share: float = own.final_rate_share
        self._actor_interval: int = getattr(own, "actor_interval", 1)
        self._standardises: bool = getattr(own, "standardise", False)
        if self._standardises and own.warmup_steps < _LEAST_SCALING_STEPS:
            raise UsageError(
                f"learner.standardise needs at least {_LEAST_SCALING_STEPS} learner.warmup_steps."
            )
        require_update(
            self.model, self.rows_in_update(), "the widths, `copies` or learner.batch_size"
        )
        self.target_network: TargetNetwork[Any] = TargetNetwork(self.model.get_submodule(followed))
        self.target: Target = self.build_part(own.target)
        self.after_update: AfterUpdate | None = self.build_part(own.after_update)
        self.entropy: EntropyWeights | None = self.build_part(getattr(own, "entropy", None))
        self.schedule, self.adopted = self.build_schedule(), False
        self.means = TensorMeans()  # what the next `update` logs
        # Whether TD errors are worth fetching from the device.
        self.prioritises = type(buffer) not in (Replay, EpisodeReplay)
        self._mirror = (
            DeviceReplay.where_it_fits(buffer, context) if type(buffer) is Replay else None
        )
        precision = getattr(own, "precision", "float32")
        precision = precision_for(context.device) if precision == "auto" else precision
        self._arithmetic = Arithmetic(getattr(own, "compiled", False), precision == "bfloat16")
        if context.steps <= self.schedule.warmup_steps:
            log.warning(
                "Learning starts only after step %d, learner.warmup_steps.", own.warmup_steps
            )

    def explore(self, observation: Observation) -> Array:
        """Actions for training, once the warm-up is over."""
        raise NotImplementedError

    def learn(self, batch: Any) -> Measured:
        """One update, which gives numbers to log."""
        raise NotImplementedError

    def trained_networks(self) -> list[TrainedNetwork]:
        """What the component `after_update` is given."""
        raise NotImplementedError

    def build_schedule(self) -> UpdateSchedule:
        own: Any = self.settings
        return UpdateSchedule(own.warmup_steps, own.updates_per_step)

    def rows_in_update(self) -> float:
        """For an estimate of its memory."""
        return self._batch_size

    @property
    def progress(self) -> float:
        return self.schedule.steps / self.context.steps

    @property
    def actor_is_due(self) -> bool:
        """Whether this update moves the policy too, and not only the critics."""
        return self.schedule.updates % self._actor_interval == 0

    def next_value(self, successors: Successors) -> Tensor:
        """V(s′), [steps, outputs], by the component `target`, whose statistics are logged."""
        value, stats = self.target.value(successors)
        if value.dim() != 2 or len(value) != len(successors.greedy):
            raise UsageError(f"A target's value is [steps, outputs], not {list(value.shape)}.")
        self.means.add(stats)
        return value

    def act(self, observation: Observation) -> Array:
        if self.schedule.steps < self._random_steps and not self.adopted:
            return random_actions(self.context.spec, observation, self.rng)
        with torch.no_grad(), self._arithmetic:
            return self.explore(observation)

    def observe(self, transition: Transition) -> None:
        self.buffer.add(transition)
        self.schedule.count(transition)
        if self.entropy:
            self.means.add(self.entropy.observe(transition))

    def update(self) -> Stats:
        schedule = self.schedule
        while schedule.is_due() and len(self.buffer):
            if self._standardises and not (schedule.updates or self.adopted):
                self._fit_scales()
            schedule.updates += 1
            self.set_rates(self._final_rate_share, self.progress)
            self._learn_from(self.buffer.sample(self._batch_size))
            if self.after_update and self.actor_is_due:
                update = Update(
                    networks=self.trained_networks(),
                    count=schedule.updates,
                    previous=schedule.updates - self._actor_interval,
                    progress=self.progress,
                    entropy_weights=self.entropy.weights if self.entropy else None,
                )
                self.means.add(self.after_update.after_update(update))
        return self.means.take()

    def _learn_from(self, batch: Any) -> None:
        if self._mirror:
            self.model.resident |= self._mirror.resident(batch)
        with self.training(), self._arithmetic:
            self.means.add(self.learn(batch))
        self.model.resident.clear()

    def _fit_scales(self) -> None:
        graphs = self.context.spec.edge_features is not None
        table = self.buffer.sample(_SCALING_GRAPHS if graphs else _SCALING_STEPS).observation
        self.model.observe_scales(table)
        self.model.commit_scales(None if graphs else table.features)
        self.target_network.copy()

    def why_untrained(self) -> str | None:
        if self.schedule.updates >= self._actor_interval:
            return None
        return self.schedule.why_untrained(self._actor_interval)

    def adopt(self, policy: Policy) -> None:
        """The adopted policy also plays the warm-up."""
        super().adopt(policy)
        self.target_network.copy()
        self.adopted = True
