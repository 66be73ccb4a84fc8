"""Proximal policy optimisation, with one set of weights for all agents."""

import copy
import math
from collections.abc import Iterator
from typing import Any, ClassVar

import attrs
import numpy as np
import torch
from torch import Tensor

from marl_algo_common import (
    PIECE_ROWS,
    ActionScale,
    Adam,
    Saved,
    linear,
    pieces,
    prepare_torch,
    require_update,
    restore_module,
)
from marl_algo_ppo import losses
from marl_algo_ppo.actor import Inputs
from marl_algo_ppo.config import PpoSettings
from marl_algo_ppo.networks import MlpModel, Model
from marl_algo_ppo.policy import PpoPolicy
from marl_core import (
    Array,
    Buffer,
    Context,
    EnvSpec,
    Needs,
    Observation,
    Policy,
    Rollouts,
    State,
    Stats,
    Transition,
    UsageError,
)
from marl_core.toolkit import Means

_MEASURES = ("loss/policy", "loss/value", "ppo/entropy", "ppo/kl")
_ROLLOUT_COPIES = 4  # each table is held as two observations, in steps and then joined


class Ppo(Saved):
    """A subclass brings its own network by overriding `make_model`."""

    Settings: ClassVar[type] = PpoSettings
    needs = Needs(fixed_sizes=True, batches="rollouts")  # an MLP can't read tables of varying size
    defaults: ClassVar[dict[str, Any]] = {"buffer": {"name": "rollout"}, "copies": 8}
    saved = ("_model", "_optimiser", "_rng", "_steps")
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        {
            "hidden": [16],
            "rollout_steps": 64,
            "batch_size": 32,
            "epochs": 3,
            "learning_rate": 0.01,
            "initial_std": 0.4,
        },
    )
    check_buffer: ClassVar[dict[str, Any]] = {"discount": 0.3}
    check_steps = 1_500

    @staticmethod
    def make_model(settings: Any, spec: EnvSpec, generator: torch.Generator) -> Model:
        return MlpModel(settings, spec, generator, central=False)

    def __init__(self, settings: PpoSettings, context: Context, buffer: Buffer) -> None:
        self._settings, self._context, self._buffer = settings, context, buffer
        self._model = self._new_model(settings, context)
        self._scale = None if self._model.discrete else ActionScale(context.spec)
        self._optimiser = Adam(
            self._model.parameters(), settings.learning_rate, settings.max_gradient_norm, eps=1e-5
        )
        self._rng = np.random.default_rng(context.seed)
        self._steps = 0
        self._extras: dict[str, Array] = {}  # from `act`, for the `observe` that follows
        self._latest: tuple[Observation, Inputs, Tensor, Tensor] | None = None

    @classmethod
    def _new_model(cls, settings: PpoSettings, context: Context) -> Model:
        device = prepare_torch(context)
        return cls.make_model(
            settings, context.spec, torch.Generator().manual_seed(context.seed)
        ).to(device)

    def preview(self, observation: Observation) -> None:
        settings, context, rows = self._settings, self._context, len(observation.copy)
        # Agents that split may soon fill a whole piece of an update.
        team = rows / context.copies if observation.edges is None else PIECE_ROWS
        in_update = min(settings.batch_size * team, max(PIECE_ROWS, team))
        per_row = 1 if observation.edges is None else 1 + len(observation.edges) / rows
        table = (
            observation.features.nbytes
            + 40 * rows
            + sum(a.nbytes for a in observation.shared.values())
        )
        rounds = math.ceil(min(settings.rollout_steps, context.steps) / context.copies)
        require_update(
            self._model,
            per_row * max(in_update, rows / 3),  # acting keeps nothing for a backward pass
            "the widths, `copies` or learner.rollout_steps",
            other_bytes=_ROLLOUT_COPIES * rounds * table,
        )

    def why_untrained(self) -> str | None:
        if self._optimiser.has_moved:
            return None
        copies = self._context.copies
        rollout = math.ceil(self._settings.rollout_steps / copies) * copies
        # Unless a policy was adopted, the first rollout only sets the scales.
        first = (self._steps // rollout + (1 if self._model.scaled else 2)) * rollout
        return (
            f"The first comes at step {first:,}. Train for longer, or lower learner.rollout_steps."
        )

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        model = self._model
        inputs, output, value = self._look_at(observation)
        if model.discrete:
            log_probabilities = losses.masked_log_probabilities(output, inputs.mask)
            noise = self._rng.gumbel(size=log_probabilities.shape).astype(np.float32)
            draw = (log_probabilities + model.tensor(noise)).argmax(dim=1)
        else:
            noise = self._rng.standard_normal(output.shape, np.float32)
            draw = output + model.log_std.exp() * model.tensor(noise)
        extras = {
            "draw": draw,
            "log_probability": self._likelihood(inputs, output, draw)[0],
            "value": value,
        }
        self._extras = {name: tensor.cpu().numpy() for name, tensor in extras.items()}
        return self._scale.to_env(self._extras["draw"]) if self._scale else self._extras["draw"]

    @torch.no_grad()
    def observe(self, transition: Transition) -> None:
        before, after = transition.observation, transition.next_observation
        next_value = np.zeros(len(before.copy), np.float32)
        if (before.running & ~transition.terminated).any():
            values = self._look_at(after)[2].cpu().numpy() * after.active
            next_value += np.bincount(transition.parent, values, len(next_value))
        self._buffer.add(attrs.evolve(transition, extras=self._extras | {"next_value": next_value}))
        self._model.absorb(before)
        self._steps += int(before.running.sum())

    def _look_at(self, observation: Observation) -> tuple[Inputs, Tensor, Tensor]:
        """The actor's output and the values. One pass serves `observe` and the next `act`."""
        if self._latest is None or self._latest[0] is not observation:
            model = self._model
            inputs = model.inputs(observation)
            output, value = model.both_outputs(inputs)
            self._latest = observation, inputs, output, model.from_critic(value)
        return self._latest[1:]

    def _likelihood(self, inputs: Inputs, output: Tensor, draw: Tensor) -> tuple[Tensor, Tensor]:
        model = self._model
        if model.discrete:
            return losses.categorical(losses.masked_log_probabilities(output, inputs.mask), draw)
        real = model.real_dimensions.repeat(len(output) // model.team, 1)
        return losses.gaussian(output, model.log_std, draw, real)

    def update(self) -> Stats:
        settings, model = self._settings, self._model
        if len(self._buffer) < settings.rollout_steps:
            return {}
        share = linear(1, settings.final_rate_share, self._steps / self._context.steps)
        self._optimiser.rate_share = share

        batches = max(len(self._buffer) // settings.batch_size, 1)
        means = Means()
        # The first rollout only sets the scales, which are about to change what the model sees.
        for index in range(batches * (settings.epochs if model.scaled else 1)):
            batch = self._buffer.sample(settings.batch_size)
            assert isinstance(batch, Rollouts)
            if index < batches and settings.normalise_values:
                targets = batch.value_target[batch.observation.acting]
                model.returns.absorb(model.tensor(targets[:, None]))
            if model.scaled and batch.observation.acting.any():
                self._optimiser.descend(self._losses(batch, means))
        model.commit()
        self._latest = None
        return means.take()

    def _losses(self, batch: Rollouts, means: Means) -> Iterator[Tensor]:
        """Piece by piece. Their sum is the loss, averaged over all the agents that acted."""
        settings, model, tensor = self._settings, self._model, self._model.tensor
        acting, old_value = tensor(batch.observation.acting), tensor(batch.extras["value"])
        advantage = model.weighed(tensor(batch.advantage), old_value)
        advantage = advantage.masked_scatter(acting, losses.standardised(advantage[acting]))
        for piece, rows in pieces(batch.observation):
            if not (count := int(piece.acting.sum())):
                continue
            own = slice(None) if count == len(piece.copy) else acting[rows]
            inputs = model.thinned(model.inputs(piece), self._rng)
            output, value = model.both_outputs(inputs)
            draw = tensor(batch.extras["draw"][rows])
            log_probability, entropy = self._likelihood(inputs, output, draw)
            log_ratio = (log_probability - tensor(batch.extras["log_probability"][rows]))[own]
            policy_loss = losses.policy_loss(log_ratio, advantage[rows][own], settings.clip)
            value_loss = losses.value_loss(
                value[own],
                model.to_critic(old_value[rows][own]),
                model.to_critic(tensor(batch.value_target[rows])[own]),
                settings.value_clip,
            )
            entropy = entropy[own].mean()
            kl = (log_ratio.detach().expm1() - log_ratio.detach()).mean()
            measured = torch.stack([policy_loss, value_loss, entropy, kl]).tolist()
            means.add(dict(zip(_MEASURES, measured, strict=True)))
            loss = policy_loss + settings.value_weight * value_loss
            yield (loss - settings.entropy_weight * entropy) * (count / acting.sum())

    def policy(self) -> PpoPolicy:
        return PpoPolicy(copy.deepcopy(self._model), self._context.spec)

    def adopt(self, policy: Policy) -> None:
        if not isinstance(policy, PpoPolicy):
            raise UsageError("A PPO learner can start only from a PPO learner's policy.")
        restore_module(self._model, policy.state())

    @classmethod
    def load_policy(cls, settings: PpoSettings, context: Context, state: State) -> PpoPolicy:
        model = cls._new_model(settings, context)
        restore_module(model, state)
        return PpoPolicy(model, context.spec)


class Mappo(Ppo):
    """PPO whose critic sees the whole team, and whose advantages are by default the team's."""

    needs = Needs(team="fixed", fixed_sizes=True, batches="rollouts")
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 200_000,
        "copies": 32,
        "buffer": {"name": "rollout", "discount": 0.95, "global_weight": 1.0},
        "eval": {"every": 20_000, "episodes": 32, "copies": 32},
    }
    check_buffer: ClassVar[dict[str, Any]] = {"discount": 0.3, "global_weight": 0.0}
    check_bootstrap: ClassVar[dict[str, Any]] = {"buffer.global_weight": 1.0}

    @staticmethod
    def make_model(settings: PpoSettings, spec: EnvSpec, generator: torch.Generator) -> Model:
        return MlpModel(settings, spec, generator, central=True)
