"""The target `qsim-uncertain`, which smooths less where an ensemble disagrees."""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import Adam, action_size, mlp, prepare_torch
from marl_algo_qmix import features_of
from marl_algo_qsim import losses
from marl_algo_qsim.candidates import Candidates
from marl_algo_qsim.config import UncertainSettings
from marl_algo_qsim.sampled import Sampled
from marl_core import Array, Context, Needs, Observation, Stats, Transition
from marl_core.toolkit import TorchGenerator

_MASKS = 4_096


class Uncertain(Sampled):
    """The target `qsim-uncertain`, which smooths a value more where it is less certain.

    Bootstrapped heads of utilities predict the value that follows an action.

    Each head learns from its own half of the buffer, so they disagree on rarely taken actions.
    """

    Settings: ClassVar[type] = UncertainSettings
    saved = ("_ensemble", "_optimiser")
    needs = Needs(actions="discrete", team="fixed", images=False)
    check_settings = ({"candidates": 4, "width": 8},)

    def __init__(self, settings: UncertainSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._device, self._tolerance = prepare_torch(context), settings.tolerance
        self._shape = context.spec.team or 1, action_size(context.spec), settings.heads
        inputs, outputs = context.spec.observation.shape[0], self._shape[1] * settings.heads
        with TorchGenerator(context.seed + 2):
            self._ensemble = mlp((inputs, settings.width, outputs)).to(self._device)
        self._optimiser = Adam(self._ensemble.parameters(), settings.learning_rate)
        self._halves = (
            np.random.default_rng([context.seed, 4]).random((_MASKS, settings.heads)) < 0.5
        )

    def weights(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        weights, stats = super().weights(candidates)
        loss = self._learn(candidates.batch, candidates.values[:, 0].mean(dim=1))
        spread = self._predict(candidates.batch.next_observation, candidates.actions).std(dim=2)
        stats = {**stats, "loss/ensemble": loss, "qsim/uncertainty": spread.mean().item()}
        return losses.trusting_weights(weights, spread, self._tolerance), stats

    def _predict(self, table: Observation, actions: Tensor) -> Tensor:
        """Each head's summed utilities, [steps, K, heads], of joint actions [steps, K, agents]."""
        utilities = self._ensemble(self._tensor(features_of(table))).view(-1, *self._shape)
        chosen = utilities.take_along_dim(actions.mT[..., None], dim=2)
        total: Tensor = (chosen * self._tensor(table.active).view(len(actions), -1, 1, 1)).sum(
            dim=1
        )
        return total

    @torch.enable_grad()
    def _learn(self, batch: Transition, next_value: Tensor) -> float:
        before, steps = batch.observation, len(next_value)
        taken = self._tensor(np.where(before.active, batch.action, 0)).view(steps, 1, -1)
        target = next_value * self._tensor(~batch.terminated)
        keys = np.repeat(getattr(batch, "keys", np.arange(steps)), getattr(batch, "lengths", 1))
        errors = (self._predict(before, taken)[:, 0] - target[:, None]).square()
        loss = (errors * self._tensor(self._halves[keys % _MASKS])).mean()
        self._optimiser.minimise(loss)
        return loss.item()

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)
