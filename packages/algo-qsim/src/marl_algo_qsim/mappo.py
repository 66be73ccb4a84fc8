"""The learner `qsim-mappo`: MAPPO that bootstraps from smoothed values of joint actions."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from marl_algo_common import Adam, inverse_cdf
from marl_algo_ppo import Look, Mappo
from marl_algo_qmix import state_size
from marl_algo_qsim import losses
from marl_algo_qsim.candidates import Candidates, Similarity
from marl_algo_qsim.config import QsimMappoSettings
from marl_algo_qsim.networks import JointNetwork
from marl_core import Buffer, Context, Needs, Observation, Rollouts, Transition
from marl_core.toolkit import TorchGenerator


class QsimMappo(Mappo):
    """MAPPO that bootstraps from values smoothed over similar joint actions.

    Q(s, u) = V(s) + D(s, u), where a second critic learns what the joint action adds. D is
    centred over the candidates, as in a dueling head. An offset in it would enter its own target
    at every step of GAE's sum, and diverge.

    The next value is the mean of the candidates' smoothed Q. Their maximum would bias
    on-policy advantages.
    """

    Settings: ClassVar[type] = QsimMappoSettings
    needs = Needs(actions="discrete", team="fixed", fixed_sizes=True, batches="rollouts")
    distributed = False
    saved = ("joint_critic", "similarity", "candidate_rng")
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        Mappo.check_settings[0] | {"candidates": 4},
    )
    settings: QsimMappoSettings

    def __init__(self, settings: QsimMappoSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        spec, model = context.spec, self.model
        with TorchGenerator(context.seed + 2):
            critic = JointNetwork(state_size(spec), spec, settings.hidden[-1], model.team, gain=0)
        self.joint_critic = critic.to(model.scaled.device)
        self.optimisers["joint critic"] = Adam(critic.parameters(), settings.learning_rate)
        self.similarity: Similarity = self.build_part(settings.similarity)
        self.candidate_rng = np.random.default_rng([context.seed, 1])

    def next_values(self, transition: Transition, look: Look) -> Tensor:
        settings, model, steps = self.settings, self.model, len(transition.terminated)
        scores = model.legal_scores(look.output, look.inputs.mask).view(steps, model.team, -1)
        uniform = self.candidate_rng.random((steps, model.team, settings.candidates), np.float32)
        actions = inverse_cdf(probabilities := scores.softmax(dim=2), self.tensor(uniform)).mT
        added = self._added(look.table, actions)
        candidates = Candidates(
            batch=transition,
            actions=actions,
            free=self.tensor(look.table.active).view(steps, -1),
            values=added,
            probabilities=probabilities,
            bandwidth=settings.bandwidth,
            adaptive=True,
        )
        similarity, stats = self.similarity.similarities(candidates)
        similarity.diagonal(dim1=1, dim2=2).fill_(1)
        centred = added - added.mean(dim=1, keepdim=True)
        smoothed = (losses.sampled_weights(similarity, None) @ centred).mean(dim=1).flatten()
        shift = (1 - settings.blend) * smoothed * model.returns.std
        self.means.add({**stats, "qsim/lowering": -shift.mean().item()})
        return look.value + shift

    def learn(self, batch: Rollouts) -> None:
        super().learn(batch)
        table, tensor = batch.observation, self.tensor
        taken = tensor(batch.action * table.acting).view(len(table.running), 1, -1)
        target = tensor(batch.value_target - batch.extras["value"]) / self.model.returns.std
        loss = (
            ((self._added(table, taken).flatten() - target) * tensor(table.acting)).square().mean()
        )
        self.optimisers["joint critic"].minimise(loss)
        self.means.add({"loss/joint_critic": loss.item()})

    def _added(self, table: Observation, actions: Tensor) -> Tensor:
        """D, [steps, K, agents] in the critic's units, of joint actions [steps, K, agents]."""
        inputs = self.model.inputs(table)
        state = inputs.vector.view(len(actions), -1) if inputs.state is None else inputs.state
        free = self.tensor(table.active).view(len(state), -1)
        added: Tensor = self.joint_critic(state, actions, free)
        return added
