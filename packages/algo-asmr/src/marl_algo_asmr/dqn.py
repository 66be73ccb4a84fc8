"""ASMR++'s DQN: double and dueling, on the message-passing network."""

import copy
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_asmr import losses
from marl_algo_asmr.config import LOOP_DEFAULTS, DqnSettings
from marl_algo_asmr.networks import MessagePassing, drop_edges, head
from marl_algo_common import (
    module_state,
    optimiser_state,
    prepare_torch,
    restore_module,
    restore_optimiser,
    soft_update,
)
from marl_algo_ppo import Inputs, Model, PpoPolicy, PpoSettings
from marl_core import (
    Array,
    Buffer,
    Context,
    Means,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    Transitions,
    UsageError,
)


class QModel(Model):
    """Its "actor" gives Q-values, so PPO's greedy policy plays it."""

    def __init__(self, settings: DqnSettings, context: Context) -> None:
        super().__init__(PpoSettings(), context.spec, edges=True)
        generator = torch.Generator().manual_seed(context.seed)
        self.body = MessagePassing(context.spec, settings.width, settings.rounds, generator)
        self.head = head(settings.width, settings.hidden, 1 + self.outputs, generator)
        self.to(prepare_torch(context))

    def actor_output(self, inputs: Inputs) -> Tensor:
        return losses.dueling(self.head(self.body(inputs)))


class AsmrDqn:
    Settings = DqnSettings
    needs = Needs(actions="discrete", edges=True, batches="transitions")
    defaults: ClassVar[dict[str, Any]] = LOOP_DEFAULTS | {
        "buffer": {"name": "prioritised"},
    }
    check_settings = (
        {
            "width": 16,
            "rounds": 1,
            "warmup_steps": 12,
            "edge_dropout": 0.1,
            "reward_scale": 1,
            "discount": 0.3,
            "learning_rate": 0.01,
        },
    )

    def __init__(self, settings: DqnSettings, context: Context, buffer: Buffer) -> None:
        self._settings, self._context, self._buffer = settings, context, buffer
        self._model = QModel(settings, context)
        self._target = copy.deepcopy(self._model).requires_grad_(False)
        self._optimiser = torch.optim.Adam(self._model.parameters(), fused=True)
        self._rng = np.random.default_rng(context.seed)
        self._steps = self._updates = 0

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        settings, model = self._settings, self._model
        inputs = model.inputs(observation)
        if self._model.scaled:
            first, last = settings.temperature
            temperature = first * (last / first) ** min(2 * self._steps / self._context.steps, 1)
            logits = model.actor_output(inputs) / temperature
        else:
            others = [settings.warmup_share / max(model.outputs - 1, 1)] * (model.outputs - 1)
            chances = torch.tensor([1 - settings.warmup_share, *others]).to(inputs.features)
            logits = chances.clamp(min=1e-9).log().expand(len(observation.copy), -1)
        scores = losses.legal(logits, inputs.mask).cpu().numpy()
        return np.asarray((scores + self._rng.gumbel(size=scores.shape)).argmax(axis=1))

    def observe(self, transition: Transition) -> None:
        self._buffer.add(transition)
        self._steps += int(transition.observation.running.sum())
        if not self._model.scaled:
            self._model.absorb(transition.observation)
            if self._steps >= self._settings.warmup_steps:
                self._model.commit()

    def update(self) -> Stats:
        settings, means = self._settings, Means()
        progress = min(self._steps / self._context.steps, 1.0)
        self._optimiser.param_groups[0]["lr"] = settings.learning_rate * (
            1 - progress * (1 - settings.final_rate_share)
        )
        while self._updates < int(
            (self._steps - settings.warmup_steps) * settings.updates_per_step
        ):
            self._updates += 1
            batch = self._buffer.sample(settings.batch_size)
            assert isinstance(batch, Transitions)
            means.add(self._descend(batch))
        return means.take()

    def _descend(self, batch: Transitions) -> Stats:
        settings, model, tensor = self._settings, self._model, self._model.tensor
        graph, acting, graphs = (
            tensor(batch.observation.copy),
            tensor(batch.observation.acting),
            len(batch.keys),
        )

        def blended(values: Tensor) -> Tensor:
            return values.lerp(
                losses.mean_by(values, graph, acting, graphs)[graph], settings.global_weight
            )

        inputs = drop_edges(model.inputs(batch.observation), settings.edge_dropout, self._rng)
        actions = tensor(batch.action) * acting  # a row that didn't act may hold anything
        q = model.actor_output(inputs).gather(1, actions[:, None])[:, 0]
        future = settings.discount * ~tensor(batch.terminated)[graph] * self._children_values(batch)
        target = settings.reward_scale * tensor(batch.reward) + future
        errors = torch.nn.functional.huber_loss(blended(q), blended(target), reduction="none")
        weights = tensor(batch.weights)[graph] * acting
        loss = (errors * weights).sum() / weights.sum().clamp(min=1e-9)

        self._optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), settings.max_gradient_norm, foreach=True)
        self._optimiser.step()
        soft_update(list(self._target.parameters()), list(model.parameters()), settings.target_rate)
        gaps = losses.mean_by((q.detach() - target).abs(), graph, acting, graphs)
        self._buffer.prioritise(batch.keys, gaps.cpu().numpy())
        return {"loss/q": loss.item(), "dqn/q": q.detach().mean().item() / settings.reward_scale}

    @torch.no_grad()
    def _children_values(self, batch: Transitions) -> Tensor:
        """P(V′), [rows]."""
        model, before, after = self._model, batch.observation, batch.next_observation
        inputs = model.inputs(after)
        values = losses.double_q(
            model.actor_output(inputs), self._target.actor_output(inputs), inputs.mask
        )
        parent, active, rows = (
            model.tensor(batch.parent),
            model.tensor(after.active),
            len(before.copy),
        )
        if not self._settings.mean_of_children:
            return losses.sum_by(values * active, parent, rows)
        growth = (np.bincount(before.copy) / np.bincount(after.copy)).astype(np.float32)
        return losses.mean_by(values, parent, active, rows) * model.tensor(growth[before.copy])

    def can_save(self) -> bool:
        return True

    def policy(self) -> PpoPolicy:
        return PpoPolicy(copy.deepcopy(self._model), self._context.spec)

    def adopt(self, policy: Policy) -> None:
        if not isinstance(getattr(policy, "model", None), QModel):
            raise UsageError("asmr-dqn can start only from a policy of asmr-dqn.")
        for model in (self._model, self._target):
            restore_module(model, policy.state())

    @staticmethod
    def load_policy(settings: DqnSettings, context: Context, state: State) -> PpoPolicy:
        model = QModel(settings, context)
        restore_module(model, state)
        return PpoPolicy(model, context.spec)

    def state(self) -> State:
        return {
            "model": module_state(self._model),
            "target": module_state(self._target),
            "optimiser": optimiser_state(self._optimiser),
            "rng": self._rng.bit_generator.state,
            "steps": self._steps,
            "updates": self._updates,
        }

    def restore(self, state: State) -> None:
        restore_module(self._model, state["model"])
        restore_module(self._target, state["target"])
        restore_optimiser(self._optimiser, state["optimiser"])
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._updates = state["steps"], state["updates"]
