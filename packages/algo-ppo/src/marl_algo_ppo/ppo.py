"""Proximal policy optimisation (Schulman et al., arXiv:1707.06347), shared by all agents."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np
import torch
from torch import Tensor

from marl_algo_common import (
    CHUNK_ROWS,
    ActionScale,
    Adam,
    AfterUpdate,
    EntropyWeights,
    Inputs,
    TorchLearner,
    TrainedNetwork,
    Update,
    categorical,
    chunks,
    gaussian,
    require_update,
    restore_transition,
)
from marl_algo_ppo import losses
from marl_algo_ppo.compiled import CompiledPpo, can_compile
from marl_algo_ppo.config import MappoSettings, PpoSettings
from marl_algo_ppo.networks import PpoModel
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
from marl_core.toolkit import DrawsSequences, Means

_MEASURES = ("loss/policy", "loss/value", "ppo/entropy", "ppo/kl")
_REWARDS_IN_A_UNIT = 3
_ROLLOUT_COPIES = 4  # each table is held as two observations, in steps and then joined


class Look(NamedTuple):
    """The inputs, policy output, value and next memory that PPO's model gives for a table."""

    table: Observation
    inputs: Inputs
    output: Tensor
    value: Tensor
    next_memory: Tensor


class Ppo(TorchLearner[PpoSettings, PpoModel]):
    """Proximal policy optimisation, with one actor and one critic that all agents share.

    To change an equation, override `policy_loss` or `value_loss`.
    """

    Settings: ClassVar[type] = PpoSettings
    needs = Needs(fixed_sizes=True, images=True, action_parts=True, batches="rollouts")
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 400_000,
        "copies": 8,
        "buffer": {"name": "rollout", "discount": 0.98},
    }
    distributed = True
    saved: ClassVar[tuple[str, ...]] = ("steps", "updates", "memory", "entropy", "after_update")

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

    def __init__(self, settings: PpoSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        model, spec = self.model, context.spec
        if context.ranks.count > 1 and (settings.after_update or settings.entropy):
            raise UsageError(
                "On several ranks, learner.after_update and learner.entropy would make the "
                "networks differ. Leave them out."
            )
        self.optimisers["model"] = Adam(
            model.parameters(), settings.learning_rate, settings.max_gradient_norm, eps=1e-5
        )
        self.scale = None if model.discrete else ActionScale(spec)
        self.entropy: EntropyWeights | None = self.build_part(settings.entropy)
        self.after_update: AfterUpdate | None = self.build_part(settings.after_update)
        self.steps = self.updates = 0
        self.memory: Array | None = None
        if model.training_memory_size:
            if spec.team is None or "edge_features" in model.scales:
                raise UsageError("Memory needs a fixed team, and an encoder that reads no edges.")
            if not isinstance(buffer, DrawsSequences):
                raise UsageError("Memory needs a buffer with `sample_sequences`, such as rollout.")
            self.memory = np.zeros(
                (context.copies * spec.team, model.training_memory_size), np.float32
            )
        self.means = Means()  # what the next `update` logs
        self._extras: dict[str, Array] = {}  # from `act`, for the `observe` that follows
        self._latest: Look | None = None
        self._measured: list[Tensor] = []  # read only after all updates, so that none waits for it
        self._is_between_rollouts = True
        self._no_memory = self.tensor(np.zeros(0, np.float32))
        self._waiting: Transition | None = None  # for the next `act` to value its successors
        # A subclass may have changed any equation, and parts and ranks work on torch's gradients.
        is_plain = type(self) in (Ppo, Mappo) and not (self.entropy or self.after_update)
        self._compiled = None
        if settings.compiled and is_plain and context.ranks.count == 1 and can_compile(model):
            self._compiled = CompiledPpo(settings, model, self.optimisers["model"])

    @classmethod
    def build_model(cls, settings: PpoSettings, spec: EnvSpec) -> PpoModel:
        return PpoModel(settings, spec)

    @staticmethod
    def one_for_each_group(settings: PpoSettings) -> bool:
        return not settings.groups_share_weights

    @property
    def progress(self) -> float:
        return self.steps * self.context.ranks.count / self.context.steps

    def act(self, observation: Observation) -> Array:
        self._extras = (
            self._compiled.draw(observation, self.rng)
            if self._compiled
            else self._draw(observation)
        )
        if self._waiting:
            self._store(self._waiting, self._extras["value"])
        return self.scale.to_env(self._extras["draw"]) if self.scale else self._extras["draw"]

    @torch.no_grad()
    def _draw(self, observation: Observation) -> dict[str, Array]:
        _, inputs, output, value, next_memory = self._look_at(observation)
        draw = self.model.drawn(output, inputs.mask, self.rng)
        tensors = {
            "draw": draw,
            "log_probability": self.likelihood(inputs, output, draw)[0],
            "value": value,
        }
        extras = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        if self.memory is not None:
            extras["memory"], self.memory = self.memory, next_memory.cpu().numpy()
        return extras

    def observe(self, transition: Transition) -> None:
        before, after = transition.observation, transition.next_observation
        step = self._waiting = attrs.evolve(transition, extras=self._extras)
        # A reset replaces a final observation, whose value counts only after a time limit.
        is_same_table = self.context.spec.team and not transition.truncated.any()
        if not is_same_table or type(self).next_values is not Ppo.next_values:
            self._store(step)
        self.model.observe_scales(before)
        self.steps += int(before.running.sum())
        self._is_between_rollouts = False
        if self.memory is not None:
            self.memory = self.memory * after.running[after.copy, None]
        if self.entropy:
            self.means.add(self.entropy.observe(transition))

    def _store(self, step: Transition, values: Array | None = None) -> None:
        """`values` are the next rows', if they are known."""
        after = step.next_observation
        counted = after.active & (step.observation.running & ~step.terminated)[after.copy]
        if values is None and not counted.any():
            values = np.zeros(len(counted))
        elif values is None and self._compiled:
            values = self._compiled.draw(after, None)["value"]
        elif values is None:
            with torch.no_grad():
                values = self.next_values(step, self._look_at(after)).cpu().numpy()
        next_value = np.bincount(step.parent, values * counted, len(step.reward)).astype(np.float32)
        self.buffer.add(attrs.evolve(step, extras={**step.extras, "next_value": next_value}))
        self._waiting = None

    def next_values(self, transition: Transition, look: Look) -> Tensor:
        """V(s′), [next rows], from which advantages bootstrap."""
        return look.value

    def _look_at(self, table: Observation) -> Look:
        """One pass serves `observe` and the next `act`."""
        if self._latest is None or self._latest.table is not table:
            inputs = self.model.inputs(table)
            memory = self._no_memory if self.memory is None else self.tensor(self.memory)
            output, value, memory = self.model.evaluate(inputs, memory)
            self._latest = Look(table, inputs, output, self.decoded(value), memory)
        return self._latest

    def likelihood(self, inputs: Inputs, output: Tensor, draw: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of the actions drawn, and the entropies, each [rows]."""
        model = self.model
        if model.discrete:
            return categorical(model.legal_scores(output, inputs.mask).log_softmax(dim=-1), draw)
        real = model.real_dimensions.repeat(len(output) // model.team, 1)
        log_density, entropy = gaussian(output, model.log_std, draw)
        entropy = entropy * self.entropy.weights if self.entropy else entropy
        return (log_density * real).sum(dim=1), (entropy * real).sum(dim=1)

    def update(self) -> Stats:
        settings, model, earlier = self.settings, self.model, self.updates
        if self._waiting and len(self.buffer) + self.context.copies >= settings.rollout_steps:
            self._store(self._waiting)
        if self._waiting or len(self.buffer) < settings.rollout_steps:
            return self.means.take()
        ranks = self.context.ranks
        size, steps = np.min(ranks.gather((len(self.buffer), self.steps)), axis=0).tolist()
        progress = steps * ranks.count / self.context.steps  # which all ranks must agree on
        self.set_rates(settings.final_rate_share, progress)
        batches, scaled = max(size // settings.batch_size, 1), bool(model.scaled)
        with self.training():
            # The first rollout only sets the scales, which are about to change what the model sees.
            for epoch in range(settings.epochs if scaled else 1):
                self._epoch(
                    size, batches, learns=scaled, observes=not epoch and settings.normalise_values
                )
        for measured in torch.stack(self._measured).tolist() if self._measured else ():
            self.means.add(dict(zip(_MEASURES, measured, strict=True)))
        self._measured = []
        model.returns.commit(ranks=ranks)
        model.commit_scales(ranks=ranks)
        self._model_changed()
        self._is_between_rollouts = True
        if self.after_update and self.updates > earlier:
            optimiser = self.optimisers["model"]
            update = Update(
                networks=[
                    TrainedNetwork(model.actor, optimiser, acts=True),
                    TrainedNetwork(model.critic, optimiser),
                ],
                count=self.updates,
                previous=earlier,
                progress=progress,
                entropy_weights=self.entropy.weights if self.entropy else None,
            )
            self.means.add(self.after_update.after_update(update))
        return self.means.take()

    def _epoch(self, size: int, batches: int, *, learns: bool, observes: bool) -> None:
        """One pass over the rollout. If it `observes`, the steps count toward the values' unit."""
        if not self._compiled:
            for _ in range(batches):
                batch = self._sample()
                if observes:
                    self._observe_returns(batch)
                if learns:
                    self.learn(batch)
            return
        rollout: Any = self.buffer.sample(size)
        if observes:
            self._observe_returns(rollout)
        if learns and rollout.observation.acting.any():
            logged = self._compiled.learn(rollout, batches)
            self.means.add(dict(zip(_MEASURES, logged.mean(axis=0).tolist(), strict=True)))
            self.updates += len(logged)

    def _model_changed(self) -> None:
        self._latest = None
        if self._compiled:
            self._compiled.refresh()

    def adopt(self, policy: Policy) -> None:
        super().adopt(policy)
        self._model_changed()

    def state(self) -> State:
        return super().state() | {"waiting": self._waiting and attrs.asdict(self._waiting)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._waiting = state["waiting"] and restore_transition(state["waiting"])
        self._model_changed()

    def can_save(self) -> bool:
        """Several ranks meet only between rollouts, so that none waits for another at each step."""
        return self._is_between_rollouts or self.context.ranks.count == 1

    def learn(self, batch: Rollouts) -> None:
        """One step on the mean loss over all the agents that acted, on all ranks."""
        ranks, acting = self.context.ranks, self.tensor(batch.observation.acting)
        if not (count := int(ranks.sum(int(batch.observation.acting.sum()))[0])):
            return
        advantage = self.scaled_advantage(
            self.tensor(batch.advantage), self.tensor(batch.extras["value"])
        )
        if batch.observation.acting.all():  # picking rows by a mask would wait for a GPU
            advantage = losses.standardised(advantage, ranks)
        else:
            own = losses.standardised(advantage[acting], ranks)
            advantage = advantage.masked_scatter(acting, own)
        self.optimisers["model"].minimise(self._losses(batch, advantage, count), ranks)
        self.updates += 1

    def _sample(self) -> Rollouts:
        buffer: Any = self.buffer
        size, length = self.settings.batch_size, self.settings.sequence_length
        batch: Rollouts = (
            buffer.sample(size) if self.memory is None else buffer.sample_sequences(size, length)
        )
        return batch

    def _losses(self, batch: Rollouts, advantage: Tensor, total: int) -> Iterator[Tensor]:
        """Chunk by chunk, each weighted by its share of the `total` of rows that acted."""
        settings, tensor, table = self.settings, self.tensor, batch.observation
        acting, old_value = tensor(table.acting), tensor(batch.extras["value"])
        memory = self._no_memory if self.memory is None else tensor(batch.extras["memory"])
        for chunk, rows in chunks(table) if self.memory is None else [(table, slice(None))]:
            if not (count := int(chunk.acting.sum())):
                continue
            own = slice(None) if count == len(chunk.copy) else acting[rows]
            inputs = self.model.inputs(chunk)
            output, value, _ = self.model.evaluate(inputs, memory, batch.lengths)
            log_probability, entropy = self.likelihood(
                inputs, output, tensor(batch.extras["draw"][rows])
            )
            log_ratio = (log_probability - tensor(batch.extras["log_probability"][rows]))[own]
            policy_loss = self.policy_loss(log_ratio, advantage[rows][own])
            target = self.encoded(tensor(batch.value_target[rows])[own])
            value_loss = self.value_loss(value[own], self.encoded(old_value[rows][own]), target)
            entropy = entropy[own].mean()
            kl = (log_ratio.detach().expm1() - log_ratio.detach()).mean()
            self._measured.append(torch.stack([policy_loss, value_loss, entropy, kl]).detach())
            loss = policy_loss + settings.value_weight * value_loss
            yield (loss - settings.entropy_weight * entropy) * (count / total)

    def policy_loss(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        """From log(π / π_old) and the standardised advantages, both [rows]."""
        return losses.policy_loss(log_ratio, advantage, self.settings.clip)

    def value_loss(self, value: Tensor, old_value: Tensor, target: Tensor) -> Tensor:
        """All three are [rows], in the critic's units."""
        return losses.value_loss(value, old_value, target, self.settings.value_clip)

    def _observe_returns(self, batch: Rollouts) -> None:
        # Standardised returns make an unseen state look average. In the rewards' units it keeps
        # a value near zero, which draws the policy to it on a task where every step costs alike.
        acting = batch.observation.acting
        if self.settings.value_unit == "returns":
            self.model.returns.observe(batch.value_target[acting, None])
        else:  # with both signs, the mean is zero and the spread is the root mean square
            self.model.returns.observe(_REWARDS_IN_A_UNIT * batch.reward[acting, None] * [1, -1])

    def encoded(self, returns: Tensor) -> Tensor:
        """Returns in the critic's units."""
        return (returns - self.model.returns.mean) / self.model.returns.std

    def decoded(self, output: Tensor) -> Tensor:
        """The critic's output as returns."""
        return output * self.model.returns.std + self.model.returns.mean

    def scaled_advantage(self, advantage: Tensor, value: Tensor) -> Tensor:
        """Advantages as the policy loss sees them, before they are standardised."""
        return advantage

    def preview(self, observation: Observation) -> None:
        settings, context, rows = self.settings, self.context, len(observation.copy)
        # Agents that split may soon fill a whole chunk of an update.
        team = rows / context.copies if observation.edges is None else CHUNK_ROWS
        in_update = min(settings.batch_size * team, max(CHUNK_ROWS, team))
        per_row = 1 if observation.edges is None else 1 + len(observation.edges) / rows
        arrays = observation.features, *observation.images.values(), *observation.shared.values()
        rounds = math.ceil(min(settings.rollout_steps, context.steps) / context.copies)
        require_update(
            self.model,
            per_row * max(in_update, rows / 3),  # acting keeps nothing for a backward pass
            "the widths, `copies` or learner.rollout_steps",
            other_bytes=_ROLLOUT_COPIES * rounds * (40 * rows + sum(a.nbytes for a in arrays)),
        )

    def why_untrained(self) -> str | None:
        if self.updates:
            return None
        rollout = math.ceil(self.settings.rollout_steps / self.context.copies) * self.context.copies
        # Unless a policy was adopted, the first rollout only sets the scales.
        first = (self.steps // rollout + (1 if self.model.scaled else 2)) * rollout
        return (
            f"The first comes at step {first:,}. Train for longer, or lower learner.rollout_steps."
        )


class Mappo(Ppo):
    """PPO whose critic sees the whole team, and whose advantages are by default the team's."""

    Settings: ClassVar[type] = MappoSettings
    needs = Needs(
        team="fixed", fixed_sizes=True, images=True, action_parts=True, batches="rollouts"
    )
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 200_000,
        "copies": 32,
        "buffer": {"name": "rollout", "discount": 0.95, "global_weight": 1.0},
        "eval": {"every": 20_000, "episodes": 32, "copies": 32},
    }
    check_buffer: ClassVar[dict[str, Any]] = {"discount": 0.3, "global_weight": 0.0}
    check_bootstrap: ClassVar[dict[str, Any]] = {"buffer.global_weight": 1.0}

    @classmethod
    def build_model(cls, settings: PpoSettings, spec: EnvSpec) -> PpoModel:
        return PpoModel(settings, spec, central=True)
