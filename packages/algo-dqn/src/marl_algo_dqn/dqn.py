"""Double DQN (van Hasselt et al., arXiv:1509.06461), with Wang et al.'s dueling head."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from marl_algo_common import (
    CHUNK_ROWS,
    Adam,
    GreedyPolicy,
    LateRewards,
    Measured,
    OffPolicyLearner,
    QPolicy,
    Successors,
    TrainedNetwork,
    chunks,
    linear_schedule,
    masked,
    sum_by,
    td_target,
)
from marl_algo_dqn.config import DqnSettings
from marl_algo_dqn.networks import QModel
from marl_core import (
    Array,
    Buffer,
    Context,
    EnvSpec,
    Needs,
    Observation,
    Policy,
    Transition,
    Transitions,
    random_actions,
)
from marl_core.toolkit import take_copies


class Dqn(OffPolicyLearner[Any, QModel]):
    """Double DQN, optionally with a dueling head.

    In a team, the agents share a network and each learns from its own reward.

    To change an equation, override `td_target` or `losses`.
    """

    Settings: ClassVar[type] = DqnSettings
    needs = Needs(actions="discrete", fixed_sizes=True, images=True, batches="transitions")
    defaults: ClassVar[dict[str, Any]] = {
        "copies": 4,
        "buffer": {"name": "replay", "capacity": 100_000},
    }
    saved = ("late_rewards",)

    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        {
            "hidden": [16],
            "batch_size": 32,
            "warmup_steps": 20,
            "updates_per_step": 0.3,
            "discount": 0.2,
            "learning_rate": 0.01,
        },
    )

    check_envs: ClassVar[Any] = ({"actions": "discrete"}, {"actions": "discrete", "agents": 3})

    def __init__(self, settings: Any, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        self.optimisers["q"] = Adam(
            self.model.parameters(), settings.learning_rate, settings.max_gradient_norm
        )
        self.late_rewards = (
            LateRewards(buffer, context, settings.discount) if context.spec.late_rewards else None
        )

    @staticmethod
    def one_for_each_group(settings: Any) -> bool:
        return True

    @classmethod
    def build_model(cls, settings: Any, spec: EnvSpec) -> QModel:
        return QModel(settings.encoder, spec, settings.hidden, dueling=settings.dueling)

    @classmethod
    def build_policy(cls, settings: Any, spec: EnvSpec, model: QModel) -> Policy:
        return QPolicy(model, settings.discount) if spec.team else GreedyPolicy(model)

    def rows_in_update(self) -> float:
        return float(
            min(
                self.settings.batch_size * self.model.team,
                max(CHUNK_ROWS, self.settings.batch_size),
            )
        )

    def explore(self, observation: Observation) -> Array:
        """ε-greedy."""
        settings, inputs = self.settings, self.model.inputs(observation)
        greedy = masked(self.model(inputs), inputs.mask).cpu().numpy().argmax(axis=1)
        first, last = settings.exploration
        chance = linear_schedule(first, last, self.progress / settings.exploration_share)
        explores = self.rng.random(len(greedy)) < chance
        return np.where(explores, random_actions(self.context.spec, observation, self.rng), greedy)

    def observe(self, transition: Transition) -> None:
        if self.late_rewards:
            self.late_rewards.observe(transition, added=self.schedule.steps)
        super().observe(transition)

    def learn(self, batch: Transitions) -> Measured:
        table, acting = batch.observation, batch.observation.acting
        with torch.no_grad():
            target = self.td_target(batch)
        actions = self.tensor((batch.action * acting)[:, None])  # an idle row's may be anything
        shares = self.loss_shares(table)
        weights = self.tensor(
            (shares * batch.weights[table.copy] / len(batch.keys)).astype(np.float32)
        )
        values, totals = [], []

        def chunk_losses() -> Iterator[Tensor]:
            for chunk, rows in chunks(table):
                q = self.model(self.model.inputs(chunk)).gather(1, actions[rows])[:, 0]
                loss = self.losses(q, target[rows], chunk) @ weights[rows]
                values.append(q.detach())
                totals.append(loss.detach())
                yield loss

        self.optimisers["q"].minimise(chunk_losses())
        self.target_network.follow(self.settings.target_rate)
        q = torch.cat(values)
        if self.prioritises:
            errors = (q - target).abs().cpu().numpy()
            self.buffer.prioritise(batch.keys, np.bincount(table.copy, errors * shares))
        return {"loss/q": sum(totals), "dqn/q": self.decoded(q).mean()}

    def loss_shares(self, table: Observation) -> Array:
        """[rows]. Each step counts alike, or a few with very many agents would be all it learns."""
        counts = np.maximum(np.bincount(table.copy, table.acting), 1)
        return np.asarray(table.acting / counts[table.copy])

    def losses(self, q: Tensor, target: Tensor, table: Observation) -> Tensor:
        """Each row's loss. The values of the actions taken, and their targets, are [rows]."""
        if self.settings.loss == "huber":
            return huber_loss(q, target, reduction="none")
        return (q - target).square()

    def decoded(self, output: Tensor) -> Tensor:
        """The network's output as returns. A subclass may have it learn them in other units."""
        return output

    def td_target(self, batch: Transitions) -> Tensor:
        """y = r + γ Σ V(s′), over a row's living children: [rows]."""
        continues = self.tensor(~batch.terminated[batch.observation.copy])
        return td_target(
            self.tensor(batch.reward),
            continues,
            self.inherited_values(batch),
            self.settings.discount,
        )

    def inherited_values(self, batch: Transitions) -> Tensor:
        """[rows]: the sum of the next values of each row's living children."""
        values = self.next_values(batch) * self.tensor(batch.next_observation.active)
        return (
            values
            if self.context.spec.team
            else sum_by(values, self.tensor(batch.parent), len(batch.reward))
        )

    def next_values(self, batch: Transitions) -> Tensor:
        """V(s′) of each next row, by the component `target`."""
        table, lagged = batch.next_observation, self.target_network.network
        mask, kept = None if table.mask is None else self.tensor(table.mask), None
        if table.edges is not None:  # graphs are largest as they end, and are then worth nothing
            table, kept = take_copies(table, np.flatnonzero(~batch.terminated))
        inputs = [self.model.inputs(chunk) for chunk, _ in chunks(table)]

        def q_values(network: QModel) -> Tensor:
            if kept is None:
                return self.decoded(torch.cat([network(chunk) for chunk in inputs]))
            q = self.tensor(np.zeros((len(batch.parent), network.outputs), np.float32))
            q[self.tensor(kept)] = self.decoded(torch.cat([q[:0], *map(network, inputs)]))
            return q

        evaluating = q_values(lagged)
        choosing = q_values(self.model) if self.settings.double_q else evaluating
        successors = Successors.of_q_values(
            batch, choosing, evaluating, mask, agents=self.model.team, progress=self.progress
        )
        return self.next_value(successors).flatten()

    def trained_networks(self) -> list[TrainedNetwork]:
        return [
            TrainedNetwork(
                self.model.q, self.optimisers["q"], self.target_network.network.q, acts=True
            )
        ]
