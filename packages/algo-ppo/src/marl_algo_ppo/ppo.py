"""Proximal policy optimisation, with one set of weights for all agents."""

import copy
from typing import Any, ClassVar

import attrs
import numpy as np
import torch
from torch import Tensor

from marl_algo_common import (
    ActionScale,
    module_state,
    optimiser_state,
    prepare_torch,
    restore_module,
    restore_optimiser,
)
from marl_algo_ppo import losses
from marl_algo_ppo.config import PpoSettings
from marl_algo_ppo.networks import Inputs, MlpModel, Model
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


class Ppo:
    """A subclass brings its own network by overriding `make_model`."""

    Settings: ClassVar[type] = PpoSettings
    needs = Needs(batches="rollouts")
    defaults: ClassVar[dict[str, Any]] = {"buffer": {"name": "rollout"}, "copies": 8}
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
    check_steps = 2_500

    @staticmethod
    def make_model(settings: Any, spec: EnvSpec, generator: torch.Generator) -> Model:
        return MlpModel(settings, spec, generator, central=False)

    def __init__(self, settings: PpoSettings, context: Context, buffer: Buffer) -> None:
        self._settings, self._context, self._buffer = settings, context, buffer
        self._model = self._new_model(settings, context)
        self._scale = None if self._model.discrete else ActionScale(context.spec)
        self._optimiser = torch.optim.Adam(self._model.parameters(), eps=1e-5, fused=True)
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
        progress = min(self._steps / self._context.steps, 1.0)
        rate = settings.learning_rate * (1 - progress * (1 - settings.final_rate_share))
        self._optimiser.param_groups[0]["lr"] = rate

        batches = max(len(self._buffer) // settings.batch_size, 1)
        measured: list[dict[str, Tensor]] = []
        # The first rollout only sets the scales, which are about to change what the model sees.
        for index in range(batches * (settings.epochs if model.scaled else 1)):
            batch = self._buffer.sample(settings.batch_size)
            assert isinstance(batch, Rollouts)
            if index < batches and settings.normalise_values:
                targets = batch.value_target[batch.observation.acting]
                model.returns.absorb(model.tensor(targets[:, None]))
            if model.scaled and batch.observation.acting.any():
                measured.append(self._descend(batch))
        model.commit()
        self._latest = None
        names = measured[0] if measured else ()
        return {name: torch.stack([m[name] for m in measured]).mean().item() for name in names}

    def _descend(self, batch: Rollouts) -> dict[str, Tensor]:
        """One gradient step, averaged over all the agents that acted."""
        settings, model = self._settings, self._model
        inputs = model.thinned(model.inputs(batch.observation), self._rng)
        output, value = model.both_outputs(inputs)
        log_probability, entropy = self._likelihood(
            inputs, output, model.tensor(batch.extras["draw"])
        )
        acting = batch.observation.acting
        rows = slice(None) if acting.all() else model.tensor(acting)

        old_value, target = (
            model.tensor(a)[rows] for a in (batch.extras["value"], batch.value_target)
        )
        log_ratio = (log_probability - model.tensor(batch.extras["log_probability"]))[rows]
        advantage = losses.standardised(
            model.weighed(model.tensor(batch.advantage)[rows], old_value)
        )
        policy_loss = losses.policy_loss(log_ratio, advantage, settings.clip)
        value_loss = losses.value_loss(
            value[rows], model.to_critic(old_value), model.to_critic(target), settings.value_clip
        )
        entropy = entropy[rows].mean()
        self._optimiser.zero_grad()
        torch.autograd.backward(
            policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
        )
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.max_gradient_norm, foreach=True)
        self._optimiser.step()
        return {
            "loss/policy": policy_loss.detach(),
            "loss/value": value_loss.detach(),
            "ppo/entropy": entropy.detach(),
            "ppo/kl": (log_ratio.detach().expm1() - log_ratio.detach()).mean(),
        }

    def can_save(self) -> bool:
        return True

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

    def state(self) -> State:
        return {
            "model": module_state(self._model),
            "optimiser": optimiser_state(self._optimiser),
            "rng": self._rng.bit_generator.state,
            "steps": self._steps,
        }

    def restore(self, state: State) -> None:
        restore_module(self._model, state["model"])
        restore_optimiser(self._optimiser, state["optimiser"])
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._latest = state["steps"], None


class Mappo(Ppo):
    """PPO whose critic sees the whole team."""

    needs = Needs(team="fixed", batches="rollouts")

    @staticmethod
    def make_model(settings: PpoSettings, spec: EnvSpec, generator: torch.Generator) -> Model:
        return MlpModel(settings, spec, generator, central=True)
