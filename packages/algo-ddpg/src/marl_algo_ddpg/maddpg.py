"""MADDPG (Lowe et al., arXiv:1706.02275), and independent DDPG."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl_algo_common import (
    ActionScale,
    Adam,
    Inputs,
    LateRewards,
    Measured,
    OffPolicyLearner,
    Successors,
    TrainedNetwork,
    Valuer,
    linear_schedule,
    td_target,
)
from marl_algo_ddpg import losses
from marl_algo_ddpg.config import MaddpgSettings
from marl_algo_ddpg.networks import Team
from marl_core import Array, Buffer, Context, EnvSpec, Needs, Observation, Transition, Transitions


class TeamBatch(NamedTuple):
    """A batch as tensors. Lists have an entry for each agent, with a row for each step."""

    own: list[Inputs]  # what its actor sees
    seen: list[Inputs]  # what its critic sees
    next_own: list[Inputs]
    next_seen: list[Inputs]
    actions: list[Tensor]  # zero where it didn't act
    acting: Tensor  # [steps, agents]
    reward: Tensor  # [steps, agents]
    continues: Tensor  # [steps, agents]
    weights: Tensor  # [steps]
    source: Transitions


class Maddpg(OffPolicyLearner[MaddpgSettings, Team]):
    """Multi-agent DDPG, in which each agent's critic sees all observations and actions.

    All agents learn at once, each against the others' actions from before the update.
    """

    Settings = MaddpgSettings
    needs = Needs(actions="continuous", team="fixed", images=True, batches="transitions")
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 256_000,
        "copies": 64,
        "log_every": 12_800,
        "buffer": {"name": "replay", "capacity": 100_000},
        "eval": {"every": 25_600, "episodes": 32, "copies": 32},
    }
    joint_critics: ClassVar[bool] = True
    saved = ("noise", "late_rewards")

    check_settings = (
        {
            "actor_hidden": [16],
            "critic_hidden": [48],
            "batch_size": 64,
            "warmup_steps": 20,
            "updates_per_step": 0.3,
            "discount": 0.2,
            "actor_rate": 0.01,
            "critic_rate": 0.01,
        },
    )
    check_steps = 2_000
    check_bootstrap: ClassVar[dict[str, Any]] = {
        "learner.target_rate": 0.2,
        "learner.saturation_penalty": 0.03,
    }

    def __init__(self, settings: MaddpgSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        team = self.model
        for agent in map(str, team.learners):
            self.optimisers[f"actor {agent}"] = Adam(
                team.actors[agent].parameters(), settings.actor_rate
            )
            self.optimisers[f"critic {agent}"] = Adam(
                team.critics[agent].parameters(), settings.critic_rate
            )
        self.scale = ActionScale(context.spec)
        self.noise: Array = np.zeros((context.copies * team.team, team.outputs))
        self.late_rewards = LateRewards(buffer, context, settings.discount)
        self._real = self.tensor(np.arange(team.outputs) < np.array(team.sizes)[:, None])

    @classmethod
    def build_model(cls, settings: MaddpgSettings, spec: EnvSpec) -> Team:
        return Team(settings, spec, cls.joint_critics)

    def explore(self, observation: Observation) -> Array:
        settings, normal = self.settings, self.rng.standard_normal(self.noise.shape)
        scale = 2 * linear_schedule(*settings.noise, self.progress)  # the range is [−1, 1]
        self.noise = losses.ornstein_uhlenbeck(self.noise, settings.noise_reversion, scale, normal)
        return self.scale.to_env(
            self.model(self.model.inputs(observation)).cpu().numpy() + self.noise
        )

    def observe(self, transition: Transition) -> None:
        if self.context.spec.late_rewards:
            self.late_rewards.observe(transition, added=self.schedule.steps)
        super().observe(transition)
        after = transition.next_observation
        self.noise = self.noise * after.running[after.copy, None]

    def learn(self, batch: Transitions) -> Measured:
        errors, values = zip(*self.update_agents(self.team_batch(batch)), strict=True)
        error = torch.stack(errors)
        if self.prioritises:
            self.buffer.prioritise(batch.keys, error.abs().mean(dim=0).cpu().numpy())
        return {
            "loss/critic": error.square().mean(),
            "ddpg/q": torch.stack(values).mean(),
        }

    def update_agents(self, batch: TeamBatch) -> list[tuple[Tensor, Tensor]]:
        """What `update_agent` gives for each, in the order of their updates."""
        others, next_actions = self.other_actions(batch), self.next_actions(batch)
        return [
            self.update_agent(agent, batch, others, next_actions) for agent in self.model.learners
        ]

    def other_actions(self, batch: TeamBatch) -> list[Tensor]:
        """Each agent's, as the others' actors meet them before any update."""
        if self.settings.other_actions == "stored":
            return list(batch.actions)
        return [self.current_action(agent, batch) for agent in range(self.model.team)]

    def current_action(self, agent: int, batch: TeamBatch) -> Tensor:
        """[steps, size], detached."""
        action = self.model.pre_tanh(agent, batch.own[agent]).detach().tanh()
        return action * batch.acting[:, agent, None]

    def update_agent(
        self, agent: int, batch: TeamBatch, others: list[Tensor], next_actions: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Its critic, its actor against `others`, then its targets. Gives its errors and values."""
        settings, team, acting = self.settings, self.model, batch.acting[:, agent]
        target = batch.reward[:, agent]
        if next_actions is not None:
            next_value = self._agents_next_value(agent, batch, next_actions)
            target = td_target(target, batch.continues[:, agent], next_value, settings.discount)
        error = (team.value(agent, batch.seen[agent], batch.actions) - target) * acting
        self.optimisers[f"critic {agent}"].minimise((batch.weights * error.square()).mean())

        pre_tanh = team.pre_tanh(agent, batch.own[agent])
        actions = [*others[:agent], pre_tanh.tanh(), *others[agent + 1 :]]
        with self.optimisers[f"critic {agent}"].frozen():
            value = team.value(agent, batch.seen[agent], actions)
        loss = losses.actor_loss(value, pre_tanh, acting, settings.saturation_penalty)
        self.optimisers[f"actor {agent}"].minimise(loss)
        for part in ("actors", "critics"):
            self.target_network.follow(settings.target_rate, f"{part}.{agent}")
        return error.detach(), value.detach()

    def next_actions(self, batch: TeamBatch) -> Tensor | None:
        """The target actors', [steps, agents, dimensions]. Without a discount, none are needed."""
        if not self.settings.discount:
            return None
        actions: Tensor = self.target_network.network.padded_actions(batch.next_own)
        return actions * batch.continues[..., None]

    @torch.no_grad()
    def _agents_next_value(self, agent: int, batch: TeamBatch, next_actions: Tensor) -> Tensor:
        def valuer(team: Team) -> Valuer:
            def values(candidates: Tensor) -> Tensor:
                joint, seen = (
                    candidates.flatten(0, 1),
                    batch.next_seen[agent].repeated(candidates.shape[1]),
                )
                actions = [joint[:, index, :size] for index, size in enumerate(team.sizes)]
                return team.value(agent, seen, actions).view(len(candidates), -1, 1)

            return values

        successors = Successors(
            batch=batch.source,
            greedy=next_actions,
            free=batch.continues[..., None] & self._real,
            chooser=valuer(self.model),
            evaluator=valuer(self.target_network.network),
            progress=self.progress,
        )
        return self.next_value(successors)[:, 0]

    def team_batch(self, batch: Transitions) -> TeamBatch:
        def by_agent(rows: Array) -> Tensor:
            return self.tensor(rows.reshape(len(batch.keys), -1, *rows.shape[1:]))

        team, before, after = self.model, batch.observation, batch.next_observation
        inputs, next_inputs = team.inputs(before), team.inputs(after)
        unit = self.scale.to_unit(batch.action)
        actions = by_agent(np.where(before.acting[:, None], unit, np.float32(0)))
        return TeamBatch(
            own=(own := team.by_agent(inputs)),
            seen=team.critic_inputs(inputs, own),
            next_own=(next_own := team.by_agent(next_inputs)),
            next_seen=team.critic_inputs(next_inputs, next_own),
            actions=[actions[:, agent, :size] for agent, size in enumerate(team.sizes)],
            acting=by_agent(before.acting),
            reward=by_agent(batch.reward),
            continues=by_agent(after.active & ~batch.terminated[after.copy]),
            weights=self.tensor(batch.weights),
            source=batch,
        )

    def trained_networks(self) -> list[TrainedNetwork]:
        return [
            TrainedNetwork(
                self.model.get_submodule(f"{role}s.{agent}"),
                self.optimisers[f"{role} {agent}"],
                self.target_network.network.get_submodule(f"{role}s.{agent}"),
                acts=role == "actor",
            )
            for agent in self.model.learners
            for role in ("actor", "critic")
        ]


class Iddpg(Maddpg):
    """Independent DDPG, in which each critic sees only its own agent's observation and action."""

    joint_critics = False
