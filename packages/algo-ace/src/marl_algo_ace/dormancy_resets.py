"""The component `dormancy-resets`: soft resets, as strong as the share of dormant neurons."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from attrs import evolve
from torch import Tensor, nn

from marl_algo_ace.config import ResetSettings
from marl_algo_common import Saved, TrainedNetwork, Update
from marl_core import Context, Stats

_PERIODS, _RESETS = 5, 3  # without an interval; the last two fifths of a run are left to recover


class DormancyResets(Saved):
    """Moves networks toward fresh weights, by more when more of their neurons are dormant.

    Dormancy is measured in the networks that act, and all networks are reset.
    """

    Settings = ResetSettings
    saved = ("_rng", "_resets")
    check_settings = (
        {"dormancy_interval": 3},
        {"reset_interval": 4, "reset_mode": "causal_dormant_reset"},
    )

    def __init__(self, settings: ResetSettings, context: Context) -> None:
        self._settings, self._resets = settings, 0
        self._rng = np.random.default_rng([context.seed, 3])

    def after_update(self, update: Update) -> Stats:
        settings, is_due = self._settings, self._is_due(update)
        if not (is_due or update.passed(settings.dormancy_interval)):
            return {}
        dormant = {
            weight: mask
            for network in update.networks
            if network.acts
            for weight, mask in dormant_neurons(network, settings.dormant_threshold).items()
        }
        ratio = torch.cat(list(dormant.values())).float().mean().item() if dormant else 0.0
        stats = {"dormancy/ratio": ratio}
        return stats | {"reset/kept": self._reset(update, dormant, ratio)} if is_due else stats

    def _is_due(self, update: Update) -> bool:
        settings = self._settings
        if settings.reset_mode == "none" or update.count < settings.reset_warmup:
            return False
        if settings.reset_interval:
            return update.passed(settings.reset_interval)
        return self._resets < min(int(_PERIODS * update.progress), _RESETS)

    def _reset(self, update: Update, dormant: Mapping[Tensor, Tensor], ratio: float) -> float:
        settings, weights, factor = self._settings, update.entropy_weights, ratio
        if "causal" in settings.reset_mode:
            factor = causal_factor(torch.ones(1) if weights is None else weights)
        keep = kept_fraction(factor, settings.keep_min, settings.keep_max)
        generator = torch.Generator().manual_seed(int(self._rng.integers(2**63)))
        for network in update.networks:
            only_dormant = network.acts and "dormant" in settings.reset_mode
            apart = settings.reset_targets == "own" and network.target is not None
            own = evolve(network, target=None) if apart else network
            soft_reset(own, keep, generator, dormant if only_dormant else None)
            if apart and network.target is not None:
                soft_reset(evolve(own, module=network.target), keep, generator, frozen=True)
            network.optimiser.forget(network.module.parameters())
        self._resets = int(_PERIODS * update.progress)
        return keep


def dormant_neurons(network: TrainedNetwork, threshold: float) -> dict[Tensor, Tensor]:
    """For each weight [neurons, ...] that has a gradient, [neurons] bool.

    A neuron is dormant if its gradient's norm is below `threshold` times its layer's mean. Each
    head of the last layer is judged against its own mean.
    """
    gradients = {
        p: p.grad for p in network.module.parameters() if p.dim() > 1 and p.grad is not None
    }
    dormant: dict[Tensor, Tensor] = {}
    for number, (weight, gradient) in enumerate(gradients.items(), 1):
        heads = network.output_heads if number == len(gradients) else 1
        norms = torch.linalg.vector_norm(gradient.flatten(1), dim=1).view(heads, -1)
        dormant[weight] = (
            (norms < threshold * norms.mean(dim=1, keepdim=True)) | (norms == 0)
        ).ravel()
    return dormant


def causal_factor(weights: Tensor) -> float:
    """c = exp(−8 (max w − min w)) − 0.5: the more alike the weights, the harder the reset."""
    return math.exp(-8 * (weights.max() - weights.min()).item()) - 0.5


def kept_fraction(factor: float, least: float, greatest: float) -> float:
    """f = clip(1 − factor), where the factor is the dormant ratio or the causal factor."""
    return min(max(1 - factor, least), greatest)


@torch.no_grad()
def soft_reset(
    network: TrainedNetwork,
    keep: float,
    generator: torch.Generator,
    neurons: Mapping[Tensor, Tensor] | None = None,
    *,
    frozen: bool = False,
) -> None:
    """θ ← f θ + (1 − f) θ_fresh, with orthogonal fresh weights and zero fresh biases.

    A network and its target share one draw, or their difference would enter the TD error. Given
    `neurons`, only those rows of the weights change. Normalisation layers stay, and so do weights
    without gradients, unless the network is a `frozen` target.
    """
    twins = [network.module, *([] if network.target is None else [network.target])]
    for layers in zip(*(twin.modules() for twin in twins), strict=True):
        own = dict(layers[0].named_parameters(recurse=False))
        has_weights = any(parameter.dim() > 1 for parameter in own.values())
        for name, parameter in own.items():
            if not (has_weights and (frozen or parameter.requires_grad) and parameter.numel()):
                continue
            copies = [layer.get_parameter(name) for layer in layers]
            if parameter.dim() > 1:
                fresh = nn.init.orthogonal_(torch.empty(parameter.shape), generator=generator)
                rows = slice(None) if neurons is None else neurons.get(parameter, slice(0))
                for weight in copies:
                    weight[rows] = weight.lerp(fresh.to(weight.device), 1 - keep)[rows]
            elif neurons is None:
                for bias in copies:
                    bias.mul_(keep)
