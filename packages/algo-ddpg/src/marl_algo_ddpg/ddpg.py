"""DDPG (Lillicrap et al., arXiv:1509.02971), for one agent."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from marl_algo_common import (
    ActionScale,
    Adam,
    Measured,
    OffPolicyLearner,
    TrainedNetwork,
    squared_loss,
    td_target,
)
from marl_algo_ddpg import losses
from marl_algo_ddpg.config import DdpgSettings
from marl_algo_ddpg.networks import ActorCritic
from marl_core import Array, Buffer, Context, EnvSpec, Needs, Observation, Transitions


class Ddpg(OffPolicyLearner[DdpgSettings, ActorCritic]):
    """Deep deterministic policy gradient (Lillicrap et al., 2016).

    To change an equation, override `td_target`, `critic_loss` or `actor_loss`.
    """

    Settings: ClassVar[type] = DdpgSettings
    needs = Needs(actions="continuous", team="single", images=True, batches="transitions")
    adapter = "joint"
    defaults: ClassVar[dict[str, Any]] = {"buffer": {"name": "replay"}}
    critic_count: ClassVar[int] = 1

    check_settings = (
        {
            "hidden": [32, 32],
            "batch_size": 32,
            "warmup_steps": 100,
            "learning_rate": 3e-3,
            "discount": 0.5,
            "exploration_noise": 0.3,
        },
    )
    check_bootstrap: ClassVar[dict[str, Any]] = {
        "learner.target_rate": 0.2,
        "learner.exploration_noise": 0.6,
        "learner.saturation_penalty": 0.03,
    }

    def __init__(self, settings: DdpgSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        self.optimisers["critic"] = Adam(self.model.critics.parameters(), settings.learning_rate)
        self.optimisers["actor"] = Adam(self.model.actor.parameters(), settings.learning_rate)
        self.scale = ActionScale(context.spec)

    @classmethod
    def build_model(cls, settings: DdpgSettings, spec: EnvSpec) -> ActorCritic:
        return ActorCritic(settings, spec, cls.critic_count)

    def explore(self, observation: Observation) -> Array:
        action = self.model(self.model.inputs(observation)).cpu().numpy()
        return self.scale.to_env(self.rng.normal(action, self.settings.exploration_noise))

    def learn(self, batch: Transitions) -> Measured:
        model, inputs = self.model, self.model.inputs(batch.observation)
        with torch.no_grad():
            target = self.td_target(batch)
        values = model.critics(inputs, self.tensor(self.scale.to_unit(batch.action)))
        loss = self.critic_loss(values, target, self.tensor(batch.weights))
        self.optimisers["critic"].minimise(loss)
        errors = values.detach() - target[:, None]
        if self.prioritises:
            self.buffer.prioritise(batch.keys, errors.abs().mean(dim=1).cpu().numpy())
        stats = {"loss/critic": loss, "ddpg/q": values.detach().mean()}
        if self.actor_is_due:
            pre_tanh = model.actor(inputs)
            with self.optimisers["critic"].frozen():
                value = model.critics[0](inputs.appended(pre_tanh.tanh()))[:, 0]
            loss = self.actor_loss(value, pre_tanh)
            self.optimisers["actor"].minimise(loss)
            self.target_network.follow(self.settings.target_rate)
            stats["loss/actor"] = loss
        return stats

    def td_target(self, batch: Transitions) -> Tensor:
        """y = r + γ min Q′(s′, a′), with a′ from the target actor and the `target`: [steps]."""
        lagged, inputs = self.target_network.network, self.model.inputs(batch.next_observation)
        value = self.next_value(
            lagged.critics.successors(batch, inputs, lagged(inputs), self.progress)
        )
        reward, continues = self.tensor(batch.reward), self.tensor(~batch.terminated)
        return td_target(reward, continues, value[:, 0], self.settings.discount)

    def critic_loss(self, values: Tensor, target: Tensor, weights: Tensor) -> Tensor:
        """Values are [steps, critics]; the target and the importance weights are [steps]."""
        return squared_loss(values, target, weights)

    def actor_loss(self, value: Tensor, pre_tanh: Tensor) -> Tensor:
        """From the first critic's value, [steps], of the actor's actions, [steps, dimensions]."""
        return losses.actor_loss(value, pre_tanh, 1.0, self.settings.saturation_penalty)

    def trained_networks(self) -> list[TrainedNetwork]:
        model, lagged = self.model, self.target_network.network
        actor = TrainedNetwork(model.actor, self.optimisers["actor"], lagged.actor, acts=True)
        twins = zip(model.critics, lagged.critics, strict=True)
        return [
            actor,
            *(TrainedNetwork(q, self.optimisers["critic"], target) for q, target in twins),
        ]
