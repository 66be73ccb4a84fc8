"""ASMR++'s DQN: `dqn` on a message-passing network, with squashed values."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from marl_algo_asmr.config import LOOP_DEFAULTS, AsmrDqnSettings, graph_encoder
from marl_algo_asmr.value_transform import squashed, unsquashed
from marl_algo_common import CHUNK_ROWS, GreedyPolicy, chunks, masked, mean_by, require_update
from marl_algo_dqn import Dqn, QModel
from marl_core import Array, EnvSpec, Needs, Observation, Policy, Transition, Transitions


class AsmrDqn(Dqn):
    """ASMR++ with DQN: one message-passing Q-network that all of a mesh's elements share."""

    Settings: ClassVar[type] = AsmrDqnSettings
    needs = Needs(actions="discrete", edges=True, batches="transitions")
    defaults: ClassVar[dict[str, Any]] = LOOP_DEFAULTS | {"buffer": {"name": "prioritised"}}
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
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
    check_envs = None  # every toy that its needs allow

    settings: AsmrDqnSettings

    @classmethod
    def build_model(cls, settings: AsmrDqnSettings, spec: EnvSpec) -> QModel:
        encoder, hidden = graph_encoder(settings), settings.hidden
        return QModel(
            encoder,
            spec,
            hidden,
            dueling=True,
            head=hidden,
            clip=10.0 if settings.normalise else None,
            anonymous=True,
        )

    @classmethod
    def build_policy(cls, settings: AsmrDqnSettings, spec: EnvSpec, model: QModel) -> Policy:
        return GreedyPolicy(model)

    def preview(self, observation: Observation) -> None:
        assert observation.edges is not None
        per_row = 1 + len(observation.edges) / len(observation.copy)
        require_update(self.model, per_row * CHUNK_ROWS, "learner.width or learner.rounds")

    @torch.no_grad()
    def act(self, observation: Observation) -> Array:
        """Boltzmann exploration, also in the warm-up, where uniform actions would flood a mesh."""
        model, (first, last) = self.model, self.settings.temperature
        temperature = first * (last / first) ** min(2 * self.progress, 1)
        logits = torch.cat([model(model.inputs(chunk)) for chunk, _ in chunks(observation)])
        logits /= temperature
        logits[:, 1:] += self.settings.action_bias
        mask = None if observation.mask is None else self.tensor(observation.mask)
        scores = masked(logits, mask).cpu().numpy()
        return np.asarray((scores + self.rng.gumbel(size=scores.shape)).argmax(axis=1))

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        if self.settings.normalise and not self.model.scaled:
            self.model.observe_scales(transition.observation)
            if self.schedule.steps >= self.schedule.warmup_steps:
                self.model.commit_scales()

    def decoded(self, output: Tensor) -> Tensor:
        resolution = self.settings.value_resolution
        return unsquashed(output, resolution) if resolution else output

    def td_target(self, batch: Transitions) -> Tensor:
        target, resolution = super().td_target(batch), self.settings.value_resolution
        return squashed(target, resolution) if resolution else target

    def loss_shares(self, table: Observation) -> Array:
        if self.settings.weigh_graphs_alike:
            return super().loss_shares(table)
        return np.asarray(table.acting * len(table.running) / max(table.acting.sum(), 1))

    def inherited_values(self, batch: Transitions) -> Tensor:
        if not self.settings.mean_of_children:
            return super().inherited_values(batch)
        before, after, tensor = batch.observation, batch.next_observation, self.tensor
        means = mean_by(
            self.next_values(batch), tensor(batch.parent), tensor(after.active), len(before.copy)
        )
        growth = (np.bincount(before.copy) / np.bincount(after.copy)).astype(np.float32)
        return means * tensor(growth[before.copy])

    def losses(self, q: Tensor, target: Tensor, table: Observation) -> Tensor:
        error, graph = q - target, self.tensor(table.copy)
        mean_error = mean_by(error, graph, self.tensor(table.acting), len(table.running))[graph]
        error = error.lerp(mean_error, self.settings.global_weight)
        return huber_loss(error, torch.zeros_like(error), reduction="none")
