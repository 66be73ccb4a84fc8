"""QSIM's neighbourhood form (Li et al., arXiv:2602.22786): one agent at a time deviates."""

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor

from marl_algo_common import Adam, Saved, Successors, prepare_torch
from marl_algo_qmix import features_of, state_of
from marl_algo_qsim.config import NeighbourhoodSettings
from marl_algo_qsim.losses import neighbourhood_weights
from marl_algo_qsim.networks import Embedding
from marl_core import Array, Context, Needs, Observation, Stats, Transition
from marl_core.toolkit import TorchGenerator


class Neighbourhood(Saved):
    Settings = NeighbourhoodSettings
    saved = ("_embedding", "_optimiser")
    needs = Needs(actions="discrete", team="fixed", images=False)
    check_settings = ({"width": 8}, {"weights": "uniform"})

    def __init__(self, settings: NeighbourhoodSettings, context: Context) -> None:
        assert isinstance(context.spec.action, Discrete)
        self._settings, self._device = settings, prepare_torch(context)
        with TorchGenerator(context.seed + 1):
            embedding = Embedding(context.spec, int(context.spec.action.n), settings.width)
        self._embedding = embedding.to(self._device)
        self._optimiser = Adam(self._embedding.parameters(), settings.learning_rate)

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        """V = (1/N) Σ_i Σ_a w_ia Q(s′, u* with agent i playing a)."""
        greedy, legal, stats = successors.greedy, successors.legal, {}
        assert legal is not None
        (steps, agents, actions), cosines = legal.shape, legal.float()
        if self._settings.weights == "learned":
            stats["loss/embedding"] = self._learn(successors.batch)
            seen = self._seen(successors.batch.next_observation)
            cosines = self._embedding.cosines(*seen, greedy.flatten(), legal.flatten(0, 1))
        weights = neighbourhood_weights(cosines.view(legal.shape), legal, self._settings.sharpness)

        parts = []
        for agent in range(agents):
            deviations = greedy[:, None].repeat(1, actions, 1)
            deviations[:, :, agent] = torch.arange(actions, device=greedy.device)
            values = successors.evaluator(deviations).masked_fill(~legal[:, agent, :, None], 0)
            parts.append((weights[:, agent, :, None] * values).sum(dim=1))
        own, free = weights.gather(2, greedy[..., None]).view(steps, agents), successors.free
        stats["qsim/greedy_weight"] = ((own * free).sum() / free.sum().clamp(min=1)).item()
        return torch.stack(parts).mean(dim=0), stats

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
