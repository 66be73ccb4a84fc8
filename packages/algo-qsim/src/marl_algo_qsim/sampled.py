"""QSIM's sampled form: the best of some joint actions, each averaged with those like it."""

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import Saved, Successors, linear_schedule
from marl_algo_qsim import losses
from marl_algo_qsim.config import SampledSettings
from marl_core import Context, Stats


class Sampled(Saved):
    saved = ("_rng",)
    Settings = SampledSettings
    check_settings = ({"candidates": 4}, {"similarity": "cosine", "neighbours": 2, "redrawn": 0.5})

    def __init__(self, settings: SampledSettings, context: Context) -> None:
        self._settings = settings
        self._rng = np.random.default_rng([context.seed, 1])  # apart from the learner's own

    def value(self, successors: Successors) -> tuple[Tensor, Stats]:
        settings, candidates = self._settings, self.candidates(successors)
        products = _products(successors, candidates)
        if settings.similarity == "cosine":
            similarity = losses.cosine(products)
        else:
            bandwidth = linear_schedule(*settings.bandwidth, successors.progress)
            similarity = losses.gaussian(products, bandwidth, settings.adaptive)
        weights = losses.sampled_weights(similarity, settings.neighbours)
        values = successors.evaluator(candidates)
        double = successors.chooser is not successors.evaluator
        smoothed = losses.smoothed_maximum(
            weights, successors.chooser(candidates) if double else values, values
        )
        value = smoothed.lerp(values[:, 0], linear_schedule(*settings.blend, successors.progress))
        return value, {
            "qsim/greedy_weight": weights[:, 0, 0].mean().item(),
            "qsim/lowering": (values[:, 0] - value).mean().item(),
        }

    def candidates(self, successors: Successors) -> Tensor:
        """[steps, K, agents, ...], of which the first is the greedy action."""
        settings, greedy = self._settings, successors.greedy[:, None]
        steps, _, agents, *dimensions = greedy.shape
        shape = (steps, settings.candidates - 1, agents)

        def tensor(array: np.typing.NDArray[np.float32]) -> Tensor:
            return torch.from_numpy(array).to(greedy.device)

        if successors.utilities is None or successors.legal is None:
            noise = tensor(self._rng.standard_normal((*shape, *dimensions), np.float32))
            drawn = (greedy + settings.noise * noise * successors.free[:, None]).clamp(-1, 1)
        else:
            logits = successors.utilities / linear_schedule(
                *settings.temperature, successors.progress
            )
            bounds = logits.masked_fill_(~successors.legal, -torch.inf).softmax(dim=2).cumsum(dim=2)
            # A draw lies in (0, total], so the first bound to reach it is a legal action's.
            uniform = 1 - tensor(self._rng.random((steps, agents, shape[1]), np.float32))
            drawn = torch.searchsorted(bounds, uniform * bounds[..., -1:]).mT
        if settings.redrawn < 1:
            draws = tensor(self._rng.random(shape + (1,) * len(dimensions), np.float32))
            drawn = torch.where(draws < settings.redrawn, drawn, greedy)
        return torch.cat([greedy, drawn], dim=1)


def _products(successors: Successors, candidates: Tensor) -> Tensor:
    """u_k · u_j, [steps, K, K]. Choices count as one-hot, and a dead agent adds nothing."""
    if successors.utilities is None:
        vectors = (candidates * successors.free[:, None]).flatten(2)
        return vectors @ vectors.mT
    counts = losses.agreements(candidates.cpu().numpy(), successors.free.cpu().numpy())
    return torch.from_numpy(counts).to(candidates.device)
