"""The attention model. B is instances, N actions, P rollouts, H heads and W the width."""

import math

import attrs
import torch
from attrs import frozen
from torch import Tensor, nn

from marl_algo_common import attend, dense, require_weights
from marl_algo_pomo.config import PomoSettings
from marl_algo_pomo.problems import (
    DEMAND,
    IS_CUSTOMER,
    IS_DEPOT,
    IS_REGRET,
    LENGTH_LEFT,
    POSITION,
    ROOM,
)

HIDDEN = -1e4  # added to a score, it makes the probability exactly zero
_USUAL_SIZE = 50
_NEAREST = 1e-3  # added to a distance, so that its logarithm is finite


class Linear(nn.Module):
    def __init__(self, inputs: int, outputs: int, generator: torch.Generator, bias: bool = True):
        super().__init__()
        bound = inputs**-0.5
        weight = torch.empty(outputs, inputs).uniform_(-bound, bound, generator=generator)
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return dense(x.flatten(0, -2), self.weight, self.bias).view(*x.shape[:-1], -1)


class InstanceNorm(nn.Module):
    """Across an instance's real nodes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor, share: Tensor) -> Tensor:
        """x is [B, N, W]; `share`, [B, 1, N], is each node's weight in a mean."""
        centred = x - share @ x
        scale = self.gain * (share @ centred.square() + 1e-5).rsqrt()
        return torch.addcmul(self.bias, centred, scale)


def _unchanged(x: Tensor, share: Tensor) -> Tensor:
    return x


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[B, count, W] as [B, H, count, W / H]."""
    return torch.unflatten(x, 2, (heads, -1)).transpose(1, 2)


class EncoderLayer(nn.Module):
    def __init__(self, settings: PomoSettings, generator: torch.Generator) -> None:
        super().__init__()
        width, self._heads = settings.width, settings.heads
        self.project = Linear(width, 3 * width, generator, bias=False)
        self.combine = Linear(width, width, generator)
        self.widen = Linear(width, settings.feed_forward, generator)
        self.narrow = Linear(settings.feed_forward, width, generator)
        self.first_norm, self.second_norm = (
            InstanceNorm(width) if settings.normalise else _unchanged for _ in range(2)
        )

    def forward(self, x: Tensor, hidden: Tensor, share: Tensor) -> Tensor:
        queries, keys, values = (
            split_heads(part, self._heads) for part in self.project(x).chunk(3, 2)
        )
        x = self.first_norm(x + self.combine(attend(queries, keys, values, hidden)), share)
        output: Tensor = self.second_norm(x + self.narrow(self.widen(x).relu()), share)
        return output


@frozen
class Encoding:
    """All that decoding needs of its instances, computed once."""

    queries: Tensor  # [B, N, W]: the query of a rollout that stands at each node
    keys: Tensor  # [B, H, N, W / H]
    values: Tensor  # [B, H, N, W / H]
    pointers: Tensor  # [B, W, N], with the output projection and 2 / √W folded in
    nearness: Tensor  # [B, N, N]: what the distance of each move adds to its logit

    def parts(self) -> tuple[Tensor, ...]:
        return attrs.astuple(self, recurse=False)

    def of(self, instances: Tensor | slice) -> "Encoding":
        return Encoding(*(part[instances] for part in self.parts()))


class AttentionModel(nn.Module):
    def __init__(self, settings: PomoSettings, generator: torch.Generator) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        per_layer = width * (4 * width + 2 * settings.feed_forward)
        count = settings.layers * per_layer + width * (
            5 * width + 2 * settings.decoder_feed_forward
        )
        require_weights(count, "learner.width, learner.feed_forward or learner.layers")
        self.embed_depot = Linear(2, width, generator)
        self.embed_customer = Linear(6 if settings.depot_features else 3, width, generator)
        self.layers = nn.ModuleList(
            EncoderLayer(settings, generator) for _ in range(settings.layers)
        )
        self.regret = nn.Parameter(torch.empty(width).uniform_(-1, 1, generator=generator))
        self.project = Linear(width, 3 * width, generator, bias=False)
        self.from_depot = Linear(width, width, generator, bias=False)
        self.from_vehicle = Linear(2, width, generator, bias=False)
        self.combine = Linear(width, width, generator, bias=False)
        self.distance_gain = nn.Parameter(torch.zeros(()))
        if settings.log_distance_weight:
            self.log_distance_gain = nn.Parameter(torch.zeros(()))
        if settings.decoder_feed_forward:
            self.widen = Linear(width, settings.decoder_feed_forward, generator)
            self.narrow = Linear(settings.decoder_feed_forward, width, generator)

    def encode(self, nodes: Tensor) -> Encoding:
        """From [B, N, columns], where node 0 is the depot."""
        settings, points = self.settings, nodes[..., :DEMAND]
        real = (nodes[..., IS_DEPOT] + nodes[..., IS_CUSTOMER])[:, None]  # [B, 1, N]
        count = real.sum(dim=2, keepdim=True)
        distances = torch.cdist(points, points, compute_mode="donot_use_mm_for_euclid_dist")
        features = nodes[..., :IS_DEPOT]
        if settings.depot_features:
            features = torch.cat([features, points - points[:, :1], distances[..., :1]], dim=2)
        # Regret lies as far as the average node, so that at first it is chosen no more than one.
        distances = torch.where(real > 0, distances, distances @ (real / count).mT)
        distances = distances * (count.log() / math.log(_USUAL_SIZE))

        x = torch.cat([self.embed_depot(points[:, :1]), self.embed_customer(features[:, 1:])], 1)
        for layer in self.layers:
            x = layer(x, HIDDEN * (1 - real), real / count)
        x = torch.where(nodes[..., IS_REGRET, None] > 0, self.regret, x)

        queries, keys, values = self.project(x).chunk(3, dim=2)
        return Encoding(
            queries=queries + self.from_depot(x[:, :1]),
            keys=split_heads(keys, settings.heads).contiguous(),
            values=split_heads(values, settings.heads).contiguous(),
            pointers=(self.combine(x) * (2 / math.sqrt(settings.width))).mT.contiguous(),
            nearness=self._nearness(distances),
        )

    def _nearness(self, distances: Tensor) -> Tensor:
        """−α d − β log d."""
        settings = self.settings
        nearness = distances * (-settings.distance_weight * self.distance_gain.exp())
        if settings.log_distance_weight:
            beta = settings.log_distance_weight * self.log_distance_gain.exp()
            nearness = nearness - beta * (distances + _NEAREST).log()
        return nearness

    def logits(self, encoding: Encoding, features: Tensor, legal: Tensor) -> Tensor:
        """[B, P, N], from the rollouts' features [B, P, columns] and masks [B, P, N]."""
        settings, (instances, nodes) = self.settings, encoding.queries.shape[:2]
        at, vehicle = features[..., POSITION].long(), features[..., ROOM : LENGTH_LEFT + 1]
        illegal = (~legal).view(torch.uint8).float().mul_(HIDDEN)  # bytes convert faster than bools
        rows = (at + nodes * torch.arange(instances, device=at.device)[:, None]).flatten()
        queries, nearness = (
            table.flatten(0, 1).index_select(0, rows)
            for table in (encoding.queries, encoding.nearness)
        )
        queries = queries.addmm_(vehicle.flatten(0, 1), self.from_vehicle.weight.T)
        queries = queries.view(*at.shape, -1)
        seen = attend(split_heads(queries, settings.heads), encoding.keys, encoding.values, illegal)
        if settings.decoder_feed_forward:
            seen = seen + queries
            seen = seen + self.narrow(self.widen(seen).relu())
        # C tanh s is 2C σ(2s) less a constant, which no probability feels. σ is far quicker.
        clipped = torch.bmm(seen, encoding.pointers).sigmoid_().flatten(0, 1)
        logits = nearness.add_(illegal.flatten(0, 1)).add_(clipped, alpha=2 * settings.logit_clip)
        return logits.view_as(illegal)
