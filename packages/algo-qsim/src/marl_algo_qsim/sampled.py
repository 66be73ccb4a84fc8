"""QSIM's sampled form: the best of some joint actions, each averaged with those like it."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import Saved, Successors, inverse_cdf, linear_schedule
from marl_algo_qsim import losses
from marl_algo_qsim.candidates import Candidates, Similarity
from marl_algo_qsim.config import SampledSettings
from marl_core import Context, Stats


class Sampled(Saved):
    """The target `qsim-sampled`: V = max_k Σ_j w_kj Q_j, over sampled joint actions."""

    Settings: ClassVar[type] = SampledSettings
    saved: ClassVar[tuple[str, ...]] = ("_rng", "_similarity")
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        {"candidates": 4},
        {"similarity": "cosine", "neighbours": 2, "redrawn": 0.5},
        {"weights": "softmax", "with_greedy": False, "drawn_from": "target"},
    )

    def __init__(self, settings: SampledSettings, context: Context) -> None:
        self._settings = settings
        self._rng = np.random.default_rng([context.seed, 1])  # apart from the learner's own
        self._similarity: Similarity = settings.similarity.build(context)

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        value, _, stats = self.smoothed(successors, self.candidates(successors))
        return value, stats

    def smoothed(self, successors: Successors, actions: Tensor) -> tuple[Tensor, Tensor, Stats]:
        """V and the plain maximum, both [steps, outputs], and numbers to log."""
        settings, values = self._settings, successors.evaluator(actions)
        candidates = Candidates(
            batch=successors.batch,
            actions=actions,
            free=successors.free,
            values=values,
            probabilities=self._probabilities(successors),
            bandwidth=linear_schedule(*settings.bandwidth, successors.progress),
            adaptive=settings.adaptive,
        )
        weights, stats = self.weights(candidates)
        double = successors.chooser is not successors.evaluator
        value = losses.smoothed_maximum(
            weights, successors.chooser(actions) if double else values, values
        )
        plain = values[:, 0]
        if not settings.with_greedy:
            plain = successors.evaluator(successors.greedy[:, None])[:, 0]
        value = value.lerp(plain, linear_schedule(*settings.blend, successors.progress))
        own_weight, lowering = weights[:, 0, 0].mean().item(), (plain - value).mean().item()
        return value, plain, {**stats, "qsim/greedy_weight": own_weight, "qsim/lowering": lowering}

    def weights(self, candidates: Candidates) -> tuple[Tensor, Stats]:
        """w_kj, [steps, K, K], whose rows add up to one."""
        similarity, stats = self._similarity.similarities(candidates)
        if self._settings.weights == "softmax":
            return losses.softmax_weights(similarity, self._settings.neighbours), stats
        similarity.diagonal(dim1=1, dim2=2).fill_(1)
        return losses.sampled_weights(similarity, self._settings.neighbours), stats

    def _probabilities(self, successors: Successors) -> Tensor | None:
        """[steps, agents, actions], if those are discrete."""
        settings, utilities = self._settings, successors.utilities
        if settings.drawn_from == "target" and successors.target_utilities is not None:
            utilities = successors.target_utilities
        if utilities is None or successors.legal is None:
            return None
        logits = utilities / linear_schedule(*settings.temperature, successors.progress)
        return logits.masked_fill_(~successors.legal, -torch.inf).softmax(dim=2)

    def candidates(self, successors: Successors) -> Tensor:
        """[steps, K, agents, ...]"""
        settings, greedy = self._settings, successors.greedy[:, None]
        steps, _, agents, *dimensions = greedy.shape
        shape = (steps, settings.candidates - settings.with_greedy, agents)

        def tensor(array: np.typing.NDArray[np.float32]) -> Tensor:
            return torch.from_numpy(array).to(greedy.device)

        if (probabilities := self._probabilities(successors)) is None:
            noise = tensor(self._rng.standard_normal((*shape, *dimensions), np.float32))
            drawn = (greedy + settings.noise * noise * successors.free[:, None]).clamp(-1, 1)
        else:
            uniform = tensor(self._rng.random((steps, agents, shape[1]), np.float32))
            drawn = inverse_cdf(probabilities, uniform).mT
        if settings.redrawn < 1:
            draws = tensor(self._rng.random(shape + (1,) * len(dimensions), np.float32))
            drawn = torch.where(draws < settings.redrawn, drawn, greedy)
        return torch.cat([greedy, drawn], dim=1) if settings.with_greedy else drawn
