"""ASMR++'s DQN: double and dueling, on the message-passing network."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from marl_algo_asmr import losses
from marl_algo_asmr.config import LOOP_DEFAULTS, DqnSettings
from marl_algo_asmr.networks import MessagePassing, drop_edges, head
from marl_algo_common import (
    PIECE_ROWS,
    Adam,
    Pace,
    Saved,
    double_q,
    linear,
    masked,
    pieces,
    prepare_torch,
    require_update,
    restore_module,
    soft_update,
)
from marl_algo_ppo import Actor, Inputs, PpoPolicy
from marl_core import (
    Array,
    Buffer,
    Context,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    Transitions,
    UsageError,
)
from marl_core.toolkit import Means, take_copies


class QModel(Actor):
    """Its "actor" gives squashed Q-values, so PPO's greedy policy plays it."""

    def __init__(self, settings: DqnSettings, context: Context) -> None:
        super().__init__(context.spec, edges=True)
        generator = torch.Generator().manual_seed(context.seed)
        self.body = MessagePassing(context.spec, settings.width, settings.rounds, generator)
        self.head = head(settings.width, settings.hidden, 1 + self.outputs, generator)
        self.to(prepare_torch(context))

    def actor_output(self, inputs: Inputs) -> Tensor:
        return losses.dueling(self.head(self.body(inputs)))


class AsmrDqn(Saved):
    Settings = DqnSettings
    needs = Needs(actions="discrete", edges=True, batches="transitions")
    defaults: ClassVar[dict[str, Any]] = LOOP_DEFAULTS | {
        "buffer": {"name": "prioritised"},
    }
    saved = ("_model", "_target", "_optimiser", "_rng", "_pace")
    check_settings = (
        {
            "width": 16,
            "rounds": 1,
            "warmup_steps": 12,
            "edge_dropout": 0.1,
            "value_resolution": 0.3,
            "action_bias": 0,
            "temperature": [1, 0.05],
            "discount": 0.3,
            "learning_rate": 0.01,
        },
    )
    check_steps = 500

    def __init__(self, settings: DqnSettings, context: Context, buffer: Buffer) -> None:
        self._settings, self._context, self._buffer = settings, context, buffer
        self._model = QModel(settings, context)
        self._target = copy.deepcopy(self._model).requires_grad_(False)
        self._optimiser = Adam(
            self._model.parameters(), settings.learning_rate, settings.max_gradient_norm
        )
        self._rng = np.random.default_rng(context.seed)
        self._pace = Pace(
            buffer, settings.warmup_steps, settings.updates_per_step, settings.batch_size
        )

    def preview(self, observation: Observation) -> None:
        assert observation.edges is not None
        per_row = 1 + len(observation.edges) / len(observation.copy)
        require_update(self._model, per_row * PIECE_ROWS, "learner.width or learner.rounds")

    def why_untrained(self) -> str | None:
        return self._pace.why_untrained()

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        settings, model = self._settings, self._model
        first, last = settings.temperature
        temperature = first * (last / first) ** min(2 * self._pace.steps / self._context.steps, 1)
        q = [model.actor_output(model.inputs(piece)) for piece, _ in pieces(observation)]
        logits = torch.cat(q) / temperature  # until the first update, they are all near zero
        logits[:, 1:] += settings.action_bias
        mask = None if observation.mask is None else model.tensor(observation.mask)
        scores = masked(logits, mask).cpu().numpy()
        return np.asarray((scores + self._rng.gumbel(size=scores.shape)).argmax(axis=1))

    def observe(self, transition: Transition) -> None:
        self._pace.add(transition)
        if not self._model.scaled:
            self._model.absorb(transition.observation)
            if not self._pace.warming_up:
                self._model.commit()

    def update(self) -> Stats:
        settings, means = self._settings, Means()
        share = linear(1, settings.final_rate_share, self._pace.steps / self._context.steps)
        self._optimiser.rate_share = share
        for batch in self._pace.batches():
            means.add(self._descend(batch))
        return means.take()

    def _descend(self, batch: Transitions) -> Stats:
        settings, model, tensor = self._settings, self._model, self._model.tensor
        table, graphs = batch.observation, len(batch.keys)
        graph, acting = tensor(table.copy), tensor(table.acting)
        future = settings.discount * ~tensor(batch.terminated)[graph] * self._children_values(batch)
        target = losses.squashed(tensor(batch.reward) + future, settings.value_resolution)
        actions = tensor(batch.action) * acting  # a row that didn't act may hold anything
        # Each graph counts alike, or the few huge meshes of early exploration would be all.
        sizes = losses.sum_by(acting.float(), graph, graphs).clamp(min=1)
        weights = (tensor(batch.weights) / (graphs * sizes))[graph] * acting
        predicted, errors = torch.zeros_like(target), torch.zeros_like(target)

        def piece_losses() -> Iterator[Tensor]:
            for piece, rows in pieces(table):
                inputs = drop_edges(model.inputs(piece), settings.edge_dropout, self._rng)
                q = model.actor_output(inputs).gather(1, actions[rows, None])[:, 0]
                gap = q - target[rows]
                mean_gap = losses.mean_by(gap, graph[rows], acting[rows], graphs)[graph[rows]]
                error = losses.huber(gap.lerp(mean_gap, settings.global_weight)) * weights[rows]
                predicted[rows], errors[rows] = q.detach(), error.detach()
                yield error.sum()

        self._optimiser.descend(piece_losses())
        soft_update(list(self._target.parameters()), list(model.parameters()), settings.target_rate)
        gaps = losses.mean_by((predicted - target).abs(), graph, acting, graphs)
        self._buffer.prioritise(batch.keys, gaps.cpu().numpy())
        q = losses.unsquashed(predicted, settings.value_resolution)
        return {"loss/q": errors.sum().item(), "dqn/q": q.mean().item()}

    @torch.no_grad()
    def _children_values(self, batch: Transitions) -> Tensor:
        """P(V′), [rows]. The largest meshes end their episodes, and are not looked at."""
        model, before, after = self._model, batch.observation, batch.next_observation
        values = model.tensor(np.zeros(len(after.copy), np.float32))
        going_on, kept = take_copies(after, np.flatnonzero(~batch.terminated))
        for piece, own in pieces(going_on):
            inputs = model.inputs(piece)
            online, target = model.actor_output(inputs), self._target.actor_output(inputs)
            best = double_q(online, target, inputs.mask)
            values[kept[own]] = losses.unsquashed(best, self._settings.value_resolution)
        parent, active, rows = (
            model.tensor(batch.parent),
            model.tensor(after.active),
            len(before.copy),
        )
        if not self._settings.mean_of_children:
            return losses.sum_by(values * active, parent, rows)
        growth = (np.bincount(before.copy) / np.bincount(after.copy)).astype(np.float32)
        return losses.mean_by(values, parent, active, rows) * model.tensor(growth[before.copy])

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
