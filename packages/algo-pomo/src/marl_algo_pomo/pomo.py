"""POMO: REINFORCE from many starts, whose mean return is the baseline."""

import copy
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from marl_algo_common import Saved, descend, linear, prepare_torch, restore_module, set_rate
from marl_algo_pomo import losses
from marl_algo_pomo.config import PomoSettings
from marl_algo_pomo.decoding import Decoder, draw, forced_actions
from marl_algo_pomo.networks import AttentionModel
from marl_algo_pomo.policy import PomoPolicy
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

# A batch's graph grows as rollouts × nodes². Past this, steps are computed again for the gradient.
_MOST_KEPT = 50_000_000
_FINAL_RATE_SHARE = 0.02


class _Decisions(NamedTuple):
    step: int
    rows: Array  # [count]
    log_probabilities: Tensor  # [count], with their graph


class _Batch:
    """An episode of every copy, in progress."""

    def __init__(self, decoder: Decoder, observation: Observation) -> None:
        self.decoder = decoder
        self.played = observation.acting.reshape(len(observation.running), -1)
        self.returns = np.zeros(len(observation.copy))
        self.regretted: list[Array] = []
        self.decisions: list[_Decisions] = []
        self.ended = False


class Pomo(Saved):
    """A batch is one episode of each copy, so `copies` is the batch size."""

    Settings = PomoSettings
    needs = Needs(actions="discrete", shared=("nodes",), lockstep=True)
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 2_500_000,
        "copies": 32,
        "log_every": 50_000,
        "eval": {"every": 250_000, "episodes": 64, "copies": 32},
    }
    saved = ("_model", "_optimiser", "_rng", "_steps", "_updates")
    check_envs = ({"name": TourToy},)
    check_settings = (
        {
            "width": 16,
            "layers": 1,
            "heads": 2,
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
        self._optimiser = torch.optim.Adam(
            self._model.parameters(), weight_decay=settings.weight_decay, fused=True
        )
        self._rng = np.random.default_rng(context.seed)
        self._steps = self._updates = 0
        self._batch: _Batch | None = None

    def act(self, observation: Observation) -> Array:
        if self._batch is None:
            decoder = Decoder(self._model, observation, self._settings.augment)
            self._batch = _Batch(decoder, observation)
        batch, actions = self._batch, forced_actions(observation)
        if found := batch.decoder.deferred_logits(observation):
            (logits_of, rows), picks = found, list[Tensor]()

            def log_probabilities() -> Tensor:
                logits = logits_of()
                if not picks:
                    picks.append(draw(logits, self._rng))
                return -torch.nn.functional.cross_entropy(logits, picks[0], reduction="none")

            if len(actions) * batch.decoder.nodes.shape[1] ** 2 > _MOST_KEPT:
                chosen = checkpoint(log_probabilities, use_reentrant=False)
            else:
                chosen = log_probabilities()
            batch.decisions.append(_Decisions(len(batch.regretted), rows, chosen))
            actions[rows] = picks[0].cpu().numpy()
        return actions

    def observe(self, transition: Transition) -> None:
        batch, before = self._batch, transition.observation
        assert batch is not None
        batch.returns += transition.reward
        batch.regretted.append((transition.action == batch.decoder.regret) & before.acting)
        batch.ended = not transition.next_observation.running.any()
        self._steps += int(before.running.sum())

    def update(self) -> Stats:
        batch, settings = self._batch, self._settings
        if batch is None or not batch.ended:
            return {}
        self._batch = None
        if not batch.decisions:
            return {}
        returns = batch.returns.reshape(batch.played.shape)
        advantage = losses.advantages(returns, batch.played, settings.standardise).ravel()
        weights = advantage * losses.surviving(np.array(batch.regretted))  # [steps, rows]
        chosen = torch.cat([decisions.log_probabilities for decisions in batch.decisions])
        weight = np.concatenate([weights[step, rows] for step, rows, _ in batch.decisions])
        rollouts = int(batch.played.sum())
        loss = losses.policy_loss(chosen, torch.from_numpy(weight).to(chosen), rollouts)

        self._updates += 1
        set_rate(self._optimiser, rate(settings, self._updates, self._steps / self._context.steps))
        descend(self._optimiser, [loss], settings.max_gradient_norm)
        return {"loss/policy": loss.item(), "pomo/entropy": -chosen.sum().item() / rollouts}

    def can_save(self) -> bool:
        """A batch in progress is a live graph."""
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


def rate(settings: PomoSettings, update: int, progress: float) -> float:
    """The learning rate of an update, counted from 1."""
    share = min(update / (settings.warmup_updates or 1), 1.0)
    if settings.decay_share:
        share *= linear(1, _FINAL_RATE_SHARE, 1 - (1 - progress) / settings.decay_share)
    drops = sum(progress >= drop for drop in settings.rate_drops)
    return settings.learning_rate * share * 0.1**drops


def _new_model(settings: PomoSettings, context: Context) -> AttentionModel:
    device = prepare_torch(context)
    return AttentionModel(settings, torch.Generator().manual_seed(context.seed)).to(device)
