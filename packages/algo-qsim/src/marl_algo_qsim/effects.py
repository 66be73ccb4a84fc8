"""Learning what each action does to the next observations, and the similarity `effect`."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import Adam, Saved, action_size, prepare_torch
from marl_algo_qmix import features_of, state_of
from marl_algo_qsim.candidates import Candidates
from marl_algo_qsim.config import NeighbourhoodSettings, NetworkSettings
from marl_algo_qsim.networks import Embedding
from marl_core import Array, Context, Needs, Observation, Stats, Transition
from marl_core.toolkit import TorchGenerator


class LearnsEffects(Saved):
    """Has an embedding of actions, with an optimiser of its own. No TD gradient reaches it."""

    saved = ("_embedding", "_optimiser")
    needs = Needs(actions="discrete", team="fixed", images=False)

    def __init__(self, settings: NeighbourhoodSettings | NetworkSettings, context: Context) -> None:
        self._device = prepare_torch(context)
        with TorchGenerator(context.seed + 1):
            embedding = Embedding(context.spec, action_size(context.spec), settings.width)
        self._embedding = embedding.to(self._device)
        self._optimiser = Adam(self._embedding.parameters(), settings.learning_rate)

    @torch.enable_grad()
    def _learn(self, batch: Transition) -> float:
        before = batch.observation
        actions = self._tensor(np.where(before.active, batch.action, 0))
        predicted = self._embedding.predict(*self._seen(before), actions)
        loss = (predicted - self._tensor(features_of(batch.next_observation))).square().mean()
        self._optimiser.minimise(loss)
        return loss.item()

    def _seen(self, table: Observation) -> tuple[Tensor, Tensor]:
        return self._tensor(features_of(table)), self._tensor(state_of(table))

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)


class ByEffect(LearnsEffects):
    """The Gaussian similarity of the actions' embeddings, each of unit length."""

    Settings = NetworkSettings
    check_settings = ({"width": 8},)

    def similarities(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        loss = self._learn(candidates.batch)
        seen = self._seen(candidates.batch.next_observation)
        directions = self._embedding.directions(*seen, candidates.actions)
        return candidates.gaussian(candidates.products_of(directions)), {"loss/embedding": loss}
