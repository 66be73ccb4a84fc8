"""POMO: REINFORCE from many starts, whose mean return is the baseline."""

import copy
import logging
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from marl_algo_common import (
    Adam,
    Arithmetic,
    Saved,
    linear_schedule,
    prepare_torch,
    require_update,
    restore_module,
    start_alike,
)
from marl_algo_pomo import losses
from marl_algo_pomo.config import PomoSettings
from marl_algo_pomo.decoding import Decoder
from marl_algo_pomo.history import History
from marl_algo_pomo.networks import AttentionModel, Encoding
from marl_algo_pomo.policy import PomoPolicy
from marl_algo_pomo.problems import REPEAT
from marl_algo_pomo.toy import TourToy
from marl_core import (
    Array,
    Context,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    UsageError,
)

log = logging.getLogger(__name__)

_CPU_CHUNK, _GPU_CHUNK = 200_000, 20_000_000  # logits in one pass of an update
_FINAL_RATE_SHARE = 0.02
_NOTHING_TO_COMPARE = (
    "pomo learns by comparing an instance's rollouts, so it needs two or more that have a choice "
    "to make. Raise the environment's number of starts or repeats."
)


class Pomo(Saved):
    """POMO (Kwon et al., 2020): REINFORCE with the mean of an instance's rollouts as baseline.

    A batch is one episode of each copy, so `copies` is the batch size.
    """

    Settings = PomoSettings
    needs = Needs(actions="discrete", shared=("nodes",), lockstep=True)
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 2_500_000,
        "copies": 32,
        "log_every": 50_000,
        "eval": {"every": 250_000, "episodes": 64, "copies": 32},
    }
    distributed = True
    saved = ("_model", "_optimiser", "_rng", "_steps", "_updates")
    check_envs = ({"name": TourToy},)
    check_settings = (
        {
            "width": 16,
            "layers": 1,
            "heads": 1,
            "feed_forward": 16,
            "distance_weight": 1,
            "learning_rate": 0.01,
            "warmup_updates": 2,
        },
    )
    check_steps = 10_000

    def __init__(self, settings: PomoSettings, context: Context, buffer: None) -> None:
        self._settings, self._context = settings, context
        self._model = _new_model(settings, context)
        start_alike(self._model, context.ranks)
        self._optimiser = Adam(
            self._model.parameters(),
            settings.learning_rate,
            settings.max_gradient_norm,
            weight_decay=settings.weight_decay,
        )
        self._rng = np.random.default_rng(context.seed)
        self._steps = self._updates = 0
        self._arithmetic = Arithmetic(settings.compiled)
        self._batch: tuple[Decoder, History] | None = None

    def preview(self, observation: Observation) -> None:
        settings, rows = self._settings, len(observation.copy)
        copies, nodes = observation.shared["nodes"].shape[:2]
        if rows == copies:
            log.warning("Nothing will be learned. %s", _NOTHING_TO_COMPARE)
        groups = copies * (int(observation.features[-1, REPEAT]) + 1 if settings.augment else 1)
        attention = 4 * groups * nodes**2 * (4 + 2 * settings.heads * settings.layers)
        decoding = 4 * rows * nodes * (6 + 2 * settings.heads)
        history = 4 * nodes * (observation.features.nbytes + rows * (30 + nodes / 8))
        require_update(
            self._model,
            groups * nodes,
            "`copies`, the widths, or the size of an instance",
            other_bytes=attention + decoding + history,
        )

    def why_untrained(self) -> str | None:
        return None if self._updates else _NOTHING_TO_COMPARE

    def act(self, observation: Observation) -> Array:
        with self._arithmetic:
            if self._batch is None:
                decoder = Decoder(self._model, observation, self._settings.augment)
                self._batch = decoder, History(observation, decoder.width)
            return self._batch[0].sample(observation, self._rng)

    def observe(self, transition: Transition) -> None:
        assert self._batch is not None
        self._batch[1].add(transition)
        self._steps += int(transition.observation.running.sum())

    def update(self) -> Stats:
        if self._batch is None or not self._batch[1].ended:
            return {}
        batch, self._batch = self._batch, None
        history, ranks = batch[1], self._context.ranks
        learns = history.played.sum(axis=1).max() > 1 and history.has_decisions()
        learning, rollouts, steps = ranks.sum(learns, history.played.sum(), self._steps)
        if not learning:
            return {}
        self._updates += 1
        progress = steps / self._context.steps
        self._optimiser.rate_share = rate_share(self._settings, self._updates, progress)
        stats: dict[str, Tensor | float] = {"loss/policy": 0.0, "pomo/entropy": 0.0}
        with self._arithmetic:
            chunk_losses = self._losses(*batch, int(rollouts), stats) if learns else ()
            self._optimiser.minimise(chunk_losses, ranks)
        # These are this rank's shares of a sum, and the loop averages over ranks.
        return {name: ranks.count * float(share) for name, share in stats.items()}

    def _losses(
        self, decoder: Decoder, history: History, rollouts: int, stats: dict[str, Tensor | float]
    ) -> Iterator[Tensor]:
        """The decoder's, chunk by chunk; then one that takes their gradient into the encoder."""
        played = history.played
        returns = history.returns.reshape(played.shape)
        advantage = losses.advantages(returns, played, self._settings.standardise).ravel()
        weights = (advantage * losses.surviving(history.chose(decoder.regret))).astype(np.float32)

        parts, tensor = decoder.encoding.parts(), decoder.tensor
        held = Encoding(*(part.detach().requires_grad_(part.requires_grad) for part in parts))
        groups, nodes = held.queries.shape[:2]
        size = (_CPU_CHUNK if held.queries.is_cpu else _GPU_CHUNK) // nodes
        for chunk in history.chunks(groups, size):
            features, legal = tensor(chunk.features), tensor(chunk.legal)
            logits = self._model.logits(held.of(chunk.groups), features, legal).flatten(0, 1)
            surprise = cross_entropy(logits, tensor(chunk.actions.ravel()), reduction="none")
            surprise = surprise * tensor(chunk.real.ravel())
            loss = losses.policy_loss(
                -surprise, tensor(weights.take(chunk.places.ravel())), rollouts
            )
            stats["loss/policy"] += loss.detach()
            stats["pomo/entropy"] += surprise.detach().sum() / rollouts
            yield loss
        pairs = zip(parts, held.parts(), strict=True)
        yield torch.stack(
            [(part * own.grad).sum() for part, own in pairs if own.grad is not None]
        ).sum()

    def can_save(self) -> bool:
        """A batch in progress holds the encoder's graph."""
        return self._batch is None

    def policy(self) -> PomoPolicy:
        return PomoPolicy(copy.deepcopy(self._model), self._settings)

    def adopt(self, policy: Policy) -> None:
        if not isinstance(policy, PomoPolicy):
            raise UsageError("pomo can start only from a policy of pomo.")
        restore_module(self._model, policy.state())

    @staticmethod
    def load_policy(settings: PomoSettings, context: Context, state: State) -> PomoPolicy:
        model = _new_model(settings, context)
        restore_module(model, state)
        return PomoPolicy(model, settings)


def rate_share(settings: PomoSettings, update: int, progress: float) -> float:
    """Of the learning rate, at an update, counted from 1."""
    share = min(update / (settings.warmup_updates or 1), 1.0)
    if settings.decay_share:
        share *= linear_schedule(1, _FINAL_RATE_SHARE, 1 - (1 - progress) / settings.decay_share)
    drops = sum(progress >= drop for drop in settings.rate_drops)
    return share * 0.1**drops


def _new_model(settings: PomoSettings, context: Context) -> AttentionModel:
    device = prepare_torch(context)
    return AttentionModel(settings, torch.Generator().manual_seed(context.seed)).to(device)
