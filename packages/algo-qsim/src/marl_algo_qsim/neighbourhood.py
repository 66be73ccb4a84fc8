"""QSIM's neighbourhood form (Li et al., arXiv:2602.22786): one agent at a time deviates."""

import torch
from torch import Tensor

from marl_algo_common import Successors
from marl_algo_qsim.config import NeighbourhoodSettings
from marl_algo_qsim.effects import LearnsEffects
from marl_algo_qsim.losses import neighbourhood_weights
from marl_core import Context, Stats


class Neighbourhood(LearnsEffects):
    """The target `qsim-neighbourhood`, which averages over one agent's deviations at a time."""

    Settings = NeighbourhoodSettings
    check_settings = ({"width": 8}, {"weights": "uniform"})

    def __init__(self, settings: NeighbourhoodSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._settings = settings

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
