"""MADDPG (Lowe et al., arXiv:1706.02275), its Stackelberg form, and independent DDPG."""

import copy
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from marl_algo_comaddpg import losses
from marl_algo_comaddpg.config import DdpgSettings
from marl_algo_comaddpg.networks import Team
from marl_algo_comaddpg.policy import TeamPolicy
from marl_algo_comaddpg.replaying import Replaying
from marl_algo_common import (
    Adam,
    LateRewards,
    Successors,
    Target,
    Valuer,
    linear,
    prepare_torch,
    restore_module,
    soft_update,
)
from marl_core import (
    Array,
    Buffer,
    Context,
    Needs,
    Observation,
    State,
    Stats,
    Transition,
    Transitions,
    random_actions,
)


class _Batch(NamedTuple):
    """Each is [steps, agents] unless it says."""

    features: Tensor  # [steps, agents, features]
    actions: list[Tensor]  # each agent's [steps, size]; zero where it didn't act
    acting: Tensor
    reward: Tensor
    next_features: Tensor  # [steps, agents, features]
    goes_on: Tensor
    weights: Tensor  # [steps]
    source: Transitions


class Maddpg(Replaying[Team]):
    """All learn at once, each against the others' stored actions."""

    Settings = DdpgSettings
    needs = Needs(actions="continuous", team="fixed", batches="transitions")
    joint_critics: ClassVar[bool] = True
    saved = (*Replaying.saved, "_noise", "_backup", "_late")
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

    def __init__(self, settings: DdpgSettings, context: Context, buffer: Buffer) -> None:
        team = Team(settings, context.spec, context.seed, self.joint_critics)
        super().__init__(settings, context, buffer, team)
        self._settings, self._acting = settings, TeamPolicy(team, context.spec)
        for agent in team.learners:
            actor, critic = team.parameters_of(agent)
            self._optimisers[f"actor {agent}"] = Adam(actor, settings.actor_rate)
            self._optimisers[f"critic {agent}"] = Adam(critic, settings.critic_rate)
        self._backup: Target = settings.target.build(context)
        self._real = self._tensor(np.arange(team.width) < np.array(team.sizes)[:, None])
        self._noise: Array = np.zeros((context.copies * len(team.sizes), team.width))
        self._late = LateRewards(buffer, context, settings.discount)

    def restore(self, state: State) -> None:
        super().restore({"late": self._late.state()} | state)  # format 1 dropped late rewards

    def act(self, observation: Observation) -> Array:
        if self._plays_at_random:
            return random_actions(self._context.spec, observation, self._rng)
        settings, normal = self._settings, self._rng.standard_normal(self._noise.shape)
        scale = 2 * linear(*settings.noise, self._progress)  # the range is [−1, 1]
        self._noise = losses.ornstein_uhlenbeck(
            self._noise, settings.noise_reversion, scale, normal
        )
        return self._acting.scale.to_env(self._acting.unit_actions(observation) + self._noise)

    def observe(self, transition: Transition) -> None:
        if self._context.spec.late_rewards:
            self._late.observe(transition, added=self._pace.steps)
        super().observe(transition)
        after = transition.next_observation
        self._noise = self._noise * after.running[after.copy, None]

    def learn(self, batch: Transitions) -> Stats:
        errors, values = zip(*self._update_agents(self._tensors(batch)), strict=True)
        error = torch.stack(errors)
        self._buffer.prioritise(batch.keys, error.abs().mean(dim=0).cpu().numpy())
        return {
            "loss/critic": error.square().mean().item(),
            "ddpg/q": torch.stack(values).mean().item(),
        }

    def _update_agents(self, batch: _Batch) -> list[tuple[Tensor, Tensor]]:
        next_actions = self._next_actions(batch)
        return [
            self._update(agent, batch, batch.actions, next_actions)
            for agent in self._online.learners
        ]

    def _update(
        self, agent: int, batch: _Batch, others: list[Tensor], next_actions: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Its critic, its actor against `others`, then its targets. Gives its errors and values."""
        settings, team, acting = self._settings, self._online, batch.acting[:, agent]
        target = batch.reward[:, agent]
        if next_actions is not None:
            next_value = self._next_value(agent, batch, next_actions)
            target = losses.td_target(
                target, batch.goes_on[:, agent], next_value, settings.discount
            )
        error = (team.value(agent, batch.features, batch.actions) - target) * acting
        self._optimisers[f"critic {agent}"].descend([losses.critic_loss(error, batch.weights)])

        intent = team.intent(agent, batch.features)
        actions = [*others[:agent], intent.tanh(), *others[agent + 1 :]]
        value = team.value(agent, batch.features, actions, frozen=True)
        loss = losses.actor_loss(value, intent, acting, settings.saturation_penalty)
        self._optimisers[f"actor {agent}"].descend([loss])

        for lagging, leading in zip(
            self._target.parameters_of(agent), team.parameters_of(agent), strict=True
        ):
            soft_update(lagging, leading, settings.target_rate)
        return error.detach(), value.detach()

    def _next_actions(self, batch: _Batch) -> Tensor | None:
        """The target actors', [steps, agents, width]. Without a discount, nothing needs them."""
        if not self._settings.discount:
            return None
        return self._target.padded_actions(batch.next_features) * batch.goes_on[..., None]

    @torch.no_grad()
    def _next_value(self, agent: int, batch: _Batch, next_actions: Tensor) -> Tensor:
        def valuer(team: Team) -> Valuer:
            def values(candidates: Tensor) -> Tensor:
                joint = candidates.flatten(0, 1)
                actions = [joint[:, index, :size] for index, size in enumerate(team.sizes)]
                features = batch.next_features.repeat_interleave(candidates.shape[1], dim=0)
                return team.value(agent, features, actions).view(len(candidates), -1, 1)

            return values

        successors = Successors(
            batch=batch.source,
            greedy=next_actions,
            free=batch.goes_on[..., None] & self._real,
            chooser=valuer(self._online),
            evaluator=valuer(self._target),
            progress=self._progress,
        )
        return self._backup.value(successors)[0][:, 0]

    def _tensors(self, batch: Transitions) -> _Batch:
        def by_agent(rows: Array) -> Tensor:
            return self._tensor(rows.reshape(len(batch.keys), -1, *rows.shape[1:]))

        before, after = batch.observation, batch.next_observation
        unit = self._acting.scale.to_unit(batch.action)
        actions = by_agent(np.where(before.acting[:, None], unit, np.float32(0)))
        return _Batch(
            features=self._online.scaled(self._tensor(before.features)),
            actions=[actions[:, agent, :size] for agent, size in enumerate(self._online.sizes)],
            acting=by_agent(before.acting),
            reward=by_agent(batch.reward),
            next_features=self._online.scaled(self._tensor(after.features)),
            goes_on=by_agent(after.active & ~batch.terminated[after.copy]),
            weights=self._tensor(batch.weights),
            source=batch,
        )

    def policy(self) -> TeamPolicy:
        return TeamPolicy(copy.deepcopy(self._online), self._context.spec)

    @classmethod
    def load_policy(cls, settings: DdpgSettings, context: Context, state: State) -> TeamPolicy:
        team = Team(settings, context.spec, context.seed, cls.joint_critics)
        restore_module(team, state)
        return TeamPolicy(team.to(prepare_torch(context)), context.spec)


class CoMaddpg(Maddpg):
    """Agent 0 leads. From the last agent back, each learns against those just updated."""

    def _update_agents(self, batch: _Batch) -> list[tuple[Tensor, Tensor]]:
        others, results = list(batch.actions), []
        for agent in reversed(self._online.learners):
            results.append(self._update(agent, batch, others, self._next_actions(batch)))
            if agent != self._online.learners[0]:
                response = self._online.intent(agent, batch.features).detach().tanh()
                others[agent] = response * batch.acting[:, agent, None]
        return results


class Iddpg(Maddpg):
    """Each critic sees only its own agent's features and action."""

    joint_critics = False
