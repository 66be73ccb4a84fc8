"""IQL, VDN (Sunehag et al., arXiv:1706.05296) and QMIX (Rashid et al., arXiv:1803.11485)."""

from typing import Any, ClassVar, cast

import numpy as np
import torch
from attrs import evolve
from torch import Tensor
from torch.nn.functional import embedding

from marl_algo_common import (
    Adam,
    Measured,
    OffPolicyLearner,
    QPolicy,
    RmsProp,
    Successors,
    TrainedNetwork,
    UpdateSchedule,
    Valuer,
    lambda_returns,
    late_rewards,
    linear_schedule,
    masked,
)
from marl_algo_qmix import losses
from marl_algo_qmix.config import QmixSettings, ValueSettings
from marl_algo_qmix.network_inputs import (
    legal_of,
    state_of,
    state_size,
    unrolling,
    with_dead_acting,
)
from marl_algo_qmix.networks import Mix, Mixer, Monotonic, Sum, ValueModel
from marl_algo_qmix.rewards import TeamReward
from marl_algo_qmix.schedule import EpisodeSchedule
from marl_core import (
    Array,
    Buffer,
    Context,
    EnvSpec,
    Episodes,
    Needs,
    Observation,
    Policy,
    Transition,
    UsageError,
)

_USUAL_LENGTH = 100  # of an episode, for estimating memory
_QUICK: dict[str, Any] = {
    "hidden": 16,
    "batch_size": 8,
    "discount": 0.2,
    "learning_rate": 0.01,
    "updates_per_episode": 1,
    "target_interval": 5,
    "exploration_steps": 500,
}


class Iql(OffPolicyLearner[ValueSettings, ValueModel]):
    """Independent Q-learning, and the base class of VDN and QMIX.

    Each agent learns a value of its own. A subclass overrides `make_mixer`.
    """

    Settings: ClassVar[type] = ValueSettings
    needs = Needs(actions="discrete", team="fixed", images=True, batches="episodes")
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 300_000,
        "copies": 16,
        "log_every": 5_000,
        "buffer": {"name": "episodes"},
        "eval": {"every": 10_000, "episodes": 32, "copies": 32},
    }
    saved = ("reward", "memory")

    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        _QUICK | {"recurrent": False, "last_action": False, "team_reward": "own"},
    )

    def __init__(self, settings: ValueSettings, context: Context, buffer: Buffer) -> None:
        super().__init__(settings, context, buffer)
        model = self.model
        if settings.team_reward == "own" and type(model.mixer) is not Mixer:
            raise UsageError("A mixer learns one value for the team. Only iql takes 'own' rewards.")
        self.optimisers["model"] = {"adam": Adam, "rmsprop": RmsProp}[settings.optimiser](
            model.parameters(), settings.learning_rate, settings.max_gradient_norm
        )
        self.reward = TeamReward(settings, model.team)
        self.memory: Array = np.zeros((context.copies * model.team, model.memory_size), np.float32)

    @staticmethod
    def make_mixer(settings: Any, spec: EnvSpec) -> Mixer:
        return Mixer()

    @staticmethod
    def one_for_each_group(settings: Any) -> bool:
        return True

    @classmethod
    def build_model(cls, settings: ValueSettings, spec: EnvSpec) -> ValueModel:
        if getattr(settings.encoder.cls, "needs", Needs()).edges:
            raise UsageError(
                f"Replayed episodes hold no edges, which {settings.encoder.label} needs."
            )
        return ValueModel(settings, spec, cls.make_mixer(settings, spec))

    @classmethod
    def build_policy(cls, settings: ValueSettings, spec: EnvSpec, model: ValueModel) -> Policy:
        return QPolicy(model, settings.discount)

    def build_schedule(self) -> UpdateSchedule:
        return EpisodeSchedule(self.settings, self.context)

    def rows_in_update(self) -> float:
        length = min(self.context.spec.horizon or _USUAL_LENGTH, _USUAL_LENGTH)
        return max(self.settings.batch_size * length, self.context.copies) * self.model.team

    def explore(self, observation: Observation) -> Array:
        """ε-greedy, for each agent apart."""
        settings, model = self.settings, self.model
        inputs = model.inputs(observation)
        utilities, hidden = model.step(inputs, self.tensor(self.memory))
        legal = cast("Tensor", inputs.mask).cpu().numpy()
        actions: Array = np.where(legal, utilities.cpu().numpy(), -np.inf).argmax(axis=1)
        if chance := linear_schedule(
            *settings.exploration, self.schedule.steps / settings.exploration_steps
        ):
            drawn = np.where(legal, self.rng.random(legal.shape), -1).argmax(axis=1)
            actions = np.where(self.rng.random(len(drawn)) < chance, drawn, actions)
        self.memory = model.remember(hidden, self.tensor(actions)).cpu().numpy()
        return actions

    def observe(self, transition: Transition) -> None:
        super().observe(transition)
        self.reward.observe(transition)
        after = transition.next_observation
        self.memory = self.memory * after.running[after.copy, None]

    def learn(self, batch: Episodes) -> Measured:
        loss = self.loss(batch)
        self.optimisers["model"].minimise(loss)
        self.model.reward_unit.fill_(self.reward.unit)
        if self.schedule.updates % self.settings.target_interval == 0:
            self.target_network.copy()
        return {"loss/td": loss.detach()}

    def loss(self, batch: Episodes) -> Tensor:
        settings, model, tensor = self.settings, self.model, self.tensor
        if settings.dead_utilities:
            batch = evolve(
                batch,
                observation=with_dead_acting(batch.observation, model.outputs),
                action=batch.action * batch.observation.active,
                next_observation=with_dead_acting(batch.next_observation, model.outputs),
            )
        points = unrolling(batch, model.recalled)
        utilities, then = model.unroll(points), tensor(points.then)
        places = tensor(points.now * model.outputs + points.actions)
        taken = utilities.flatten().index_select(0, places.flatten()).view_as(places)
        q = model.mixer.at(tensor(state_of(batch.observation)))(taken[:, None])[:, 0]
        with torch.no_grad():
            lagged = self.target_network.network.unroll(points)
            next_value = self.next_value(
                self._successors(batch, embedding(then, utilities), embedding(then, lagged))
            )
        reward, counts = self._rewards(batch)
        targets = lambda_returns(
            tensor(reward),
            next_value,
            tensor(batch.terminated),
            batch.lengths,
            settings.discount,
            settings.trace_decay,
        )
        error = (q - targets) * tensor(counts)
        if self.prioritises:
            sizes = error.detach().abs().mean(dim=1).cpu().numpy()
            firsts = np.cumsum(batch.lengths) - batch.lengths
            self.buffer.prioritise(batch.keys, np.add.reduceat(sizes, firsts) / batch.lengths)
        return losses.td_loss(error, tensor(batch.weights.repeat(batch.lengths)))

    def _rewards(self, batch: Episodes) -> tuple[Array, Array]:
        """Both are [steps, outputs]: each value's reward, and whether the value counts."""
        reward = self.reward(batch.reward)
        active = batch.observation.active.reshape(len(reward), -1)
        apart = type(self.model.mixer) is Mixer  # then an agent's own value ends with its life
        counts = active if apart else np.ones((len(reward), 1), bool)
        reward = reward * counts
        if self.context.spec.late_rewards:
            own = self.reward.own(batch.reward)
            late = late_rewards(own, active, batch.lengths, self.settings.discount)
            if apart:
                reward = reward + late
            elif late.any():
                reward = (own * active + late).sum(axis=1, keepdims=True)
        return reward, counts

    def _successors(self, batch: Episodes, online: Tensor, lagged: Tensor) -> Successors:
        """The utilities are of the next states: [steps, agents, actions]."""
        after, double = batch.next_observation, self.settings.double_q
        state = self.tensor(state_of(after))
        legal = self.tensor(legal_of(after, online.shape[2])).view(online.shape)
        evaluator = _valuer(lagged, self.target_network.network.mixer, state)
        utilities = online if double else lagged
        return Successors(
            batch=batch,
            greedy=masked(utilities, legal).argmax(dim=2),
            free=self.tensor(after.active).view(online.shape[:2]),
            chooser=_valuer(online, self.model.mixer, state) if double else evaluator,
            evaluator=evaluator,
            utilities=utilities,
            target_utilities=lagged,
            legal=legal,
            progress=self.progress,
        )

    def trained_networks(self) -> list[TrainedNetwork]:
        model, lagged, optimiser = self.model, self.target_network.network, self.optimisers["model"]
        agents = TrainedNetwork(model.agents, optimiser, lagged.agents, acts=True)
        return [agents, TrainedNetwork(model.mixer, optimiser, lagged.mixer)]

    def adopt(self, policy: Policy) -> None:
        super().adopt(policy)
        self.reward.keep_unit(self.model.reward_unit.item())


def _valuer(utilities: Tensor, mixer: Mixer, state: Tensor) -> Valuer:
    """The mixer's weights are found at the first call, as some targets never make one."""
    mixes: list[Mix] = []

    def values(actions: Tensor) -> Tensor:
        if not mixes:
            mixes.append(mixer.at(state))
        return mixes[0](utilities.gather(2, actions.mT).mT)

    return values


class Vdn(Iql):
    """Value decomposition networks: the team's value is the sum of its agents' utilities."""

    check_settings = (_QUICK | {"double_q": False, "trace_decay": 0.5, "dead_utilities": True},)

    @staticmethod
    def make_mixer(settings: ValueSettings, spec: EnvSpec) -> Mixer:
        return Sum()


class Qmix(Iql):
    """QMIX (Rashid et al., 2018), which mixes the agents' utilities monotonically.

    The team's value rises with each utility, in a way that depends on the state.
    """

    Settings: ClassVar[type] = QmixSettings
    check_settings = (_QUICK | {"mixing_width": 8, "hyper_width": 8},)

    @staticmethod
    def make_mixer(settings: QmixSettings, spec: EnvSpec) -> Mixer:
        return Monotonic(settings, spec.team or 1, state_size(spec))
