"""IQL, VDN (Sunehag et al., arXiv:1706.05296) and QMIX (Rashid et al., arXiv:1803.11485)."""

import copy
import logging
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from marl_algo_common import (
    Adam,
    Saved,
    Successors,
    Target,
    Valuer,
    linear,
    masked,
    prepare_torch,
    require_update,
    restore_module,
)
from marl_algo_qmix import losses
from marl_algo_qmix.config import QmixSettings, ValueSettings
from marl_algo_qmix.networks import Agents, Mix, Mixer, Model, Monotonic, Sum
from marl_algo_qmix.policy import ValuePolicy
from marl_algo_qmix.rewards import TeamReward
from marl_algo_qmix.rmsprop import RmsProp
from marl_algo_qmix.tables import legal_of, state_of, state_size, unrolling
from marl_core import (
    Array,
    Buffer,
    Context,
    EnvSpec,
    Episodes,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    UsageError,
)
from marl_core.toolkit import Means

log = logging.getLogger(__name__)

_USUAL_LENGTH = 100  # of an episode, for estimating memory
_PATIENCE = 2_000  # steps of each copy without an ending, before it says so
_QUICK: dict[str, Any] = {
    "hidden": 16,
    "batch_size": 8,
    "discount": 0.2,
    "learning_rate": 0.01,
    "updates_per_episode": 1,
    "target_interval": 5,
    "exploration_steps": 500,
}


class Iql(Saved):
    """Each agent learns a value of its own. A subclass overrides `make_mixer`."""

    Settings: ClassVar[type] = ValueSettings
    needs = Needs(actions="discrete", team="fixed", batches="episodes")
    defaults: ClassVar[dict[str, Any]] = {
        "steps": 300_000,
        "copies": 16,
        "log_every": 5_000,
        "buffer": {"name": "episodes"},
        "eval": {"every": 10_000, "episodes": 32, "copies": 32},
    }
    saved = (
        "_online",
        "_lagging",
        "_optimiser",
        "_target",
        "_reward",
        "_memory",
        "_rng",
        "_steps",
        "_episodes",
        "_updates",
    )
    check_settings: ClassVar[tuple[dict[str, Any], ...]] = (
        _QUICK | {"recurrent": False, "last_action": False, "team_reward": "own"},
    )

    @staticmethod
    def make_mixer(settings: Any, spec: EnvSpec, generator: torch.Generator) -> Mixer:
        return Mixer()

    @classmethod
    def _new_model(cls, settings: ValueSettings, context: Context) -> Model:
        device, generator = prepare_torch(context), torch.Generator().manual_seed(context.seed)
        agents = Agents(settings, context.spec, generator)
        return Model(agents, cls.make_mixer(settings, context.spec, generator)).to(device)

    def __init__(self, settings: ValueSettings, context: Context, buffer: Buffer) -> None:
        self._settings, self._context, self._buffer = settings, context, buffer
        self._online = online = self._new_model(settings, context)
        if settings.team_reward == "own" and type(online.mixer) is not Mixer:
            raise UsageError("A mixer learns one value for the team. Only iql takes 'own' rewards.")
        rows = context.copies * (context.spec.team or 1)
        length = min(context.spec.horizon or _USUAL_LENGTH, _USUAL_LENGTH)
        in_update = settings.batch_size * length * (context.spec.team or 1)
        require_update(online, max(in_update, rows), "the widths, `copies` or learner.batch_size")
        self._lagging = copy.deepcopy(online).requires_grad_(False)
        self._acting = ValuePolicy(online, settings)
        self._target: Target = settings.target.build(context)
        self._reward = TeamReward(settings, context.spec.team or 1)
        self._optimiser = {"adam": Adam, "rmsprop": RmsProp}[settings.optimiser](
            online.parameters(), settings.learning_rate, settings.max_gradient_norm
        )
        self._memory: Array = np.zeros((rows, self._acting.memory_size), np.float32)
        self._rng = np.random.default_rng(context.seed)
        self._steps = self._episodes = self._updates = 0

    def act(self, observation: Observation) -> Array:
        settings = self._settings
        chance = linear(*settings.exploration, self._steps / settings.exploration_steps)
        actions, self._memory = self._acting.act(observation, self._memory, self._rng, chance)
        return actions

    def observe(self, transition: Transition) -> None:
        after = transition.next_observation
        self._buffer.add(transition)
        self._reward.absorb(transition)
        self._memory = self._memory * after.running[after.copy, None]
        self._steps += int(transition.observation.running.sum())
        self._episodes += int((transition.terminated | transition.truncated).sum())
        if not self._episodes and self._steps == _PATIENCE * self._context.copies:
            log.warning("Nothing is being learned yet. %s", self.why_untrained())

    def why_untrained(self) -> str | None:
        if self._updates:
            return None
        remedy = (
            "Train for longer, or lower learner.batch_size."
            if self._episodes or self._context.spec.horizon
            else "If the task never ends, give it a time limit."
        )
        return (
            f"The learner needs {self._settings.batch_size:,} whole episodes for an update, "
            f"and {self._episodes:,} have ended. {remedy}"
        )

    def update(self) -> Stats:
        settings, means = self._settings, Means()
        share = linear(1, settings.final_rate_share, self._steps / self._context.steps)
        self._optimiser.rate_share = share
        due = (self._episodes - settings.batch_size + 1) * settings.updates_per_episode
        while self._updates < due and len(self._buffer):
            means.add(self.learn())
        return means.take()

    def learn(self) -> Stats:
        """One update."""
        settings = self._settings
        batch = self._buffer.sample(settings.batch_size)
        assert isinstance(batch, Episodes)
        loss, stats = self.loss(batch)
        self._optimiser.descend([loss])
        self._online.reward_unit.fill_(self._reward.unit)
        self._updates += 1
        if self._updates % settings.target_interval == 0:
            self._lagging.load_state_dict(self._online.state_dict())
        return {"loss/td": loss.item(), **stats}

    def loss(self, batch: Episodes) -> tuple[Tensor, Stats]:
        settings, online, tensor = self._settings, self._online, self._tensor
        points = unrolling(batch, online.agents.recalled)
        inputs, then = tensor(points.inputs), tensor(points.then)
        utilities = online.agents.unroll(inputs, points.sizes)
        places = tensor(points.now * online.agents.actions + points.actions)
        taken = utilities.flatten().index_select(0, places.flatten()).view_as(places)
        q = online.mixer.at(tensor(state_of(batch.observation)))(taken[:, None])[:, 0]

        with torch.no_grad():
            lagging = self._lagging.agents.unroll(inputs, points.sizes)
            successors = self._successors(
                batch, embedding(then, utilities), embedding(then, lagging)
            )
            next_value, stats = self._target.value(successors)
        reward, counts = self._rewards(batch)
        targets = losses.td_targets(
            reward,
            next_value.cpu().numpy(),
            batch.terminated,
            batch.lengths,
            settings.discount,
            settings.trace_decay,
        )
        error = (q - tensor(targets)) * tensor(counts)
        sizes = error.detach().abs().mean(dim=1).cpu().numpy()
        firsts = np.cumsum(batch.lengths) - batch.lengths
        self._buffer.prioritise(batch.keys, np.add.reduceat(sizes, firsts) / batch.lengths)
        return losses.td_loss(error, tensor(batch.weights.repeat(batch.lengths))), stats

    def _rewards(self, batch: Episodes) -> tuple[Array, Array]:
        """Both are [steps, outputs]: each value's reward, and whether the value counts."""
        reward = self._reward(batch.reward)
        active = batch.observation.active.reshape(len(reward), -1)
        apart = type(self._online.mixer) is Mixer  # then an agent's own value ends with its life
        counts = active if apart else np.ones((len(reward), 1), bool)
        reward = reward * counts
        if self._context.spec.late_rewards:
            own = self._reward.own(batch.reward)
            late = losses.late_rewards(own, active, batch.lengths, self._settings.discount)
            if apart:
                reward = reward + late
            elif late.any():
                reward = (own * active + late).sum(axis=1, keepdims=True)
        return reward, counts

    def _successors(self, batch: Episodes, online: Tensor, lagging: Tensor) -> Successors:
        """The utilities are of the next states: [steps, agents, actions]."""
        after, double = batch.next_observation, self._settings.double_q
        state = self._tensor(state_of(after))
        legal = self._tensor(legal_of(after, online.shape[2])).view(online.shape)
        evaluator = _valuer(lagging, self._lagging.mixer, state)
        utilities = online if double else lagging
        return Successors(
            batch=batch,
            greedy=masked(utilities, legal).argmax(dim=2),
            free=self._tensor(after.active).view(online.shape[:2]),
            chooser=_valuer(online, self._online.mixer, state) if double else evaluator,
            evaluator=evaluator,
            utilities=utilities,
            legal=legal,
            progress=self._steps / self._context.steps,
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._online.reward_unit.device)

    def policy(self) -> ValuePolicy:
        return ValuePolicy(copy.deepcopy(self._online), self._settings)

    def adopt(self, policy: Policy) -> None:
        if not isinstance(policy, ValuePolicy):
            raise UsageError("This learner can start only from a policy of its own kind.")
        for model in (self._online, self._lagging):
            restore_module(model, policy.state())
        self._reward.keep_unit(policy.model.reward_unit.item())

    @classmethod
    def load_policy(cls, settings: ValueSettings, context: Context, state: State) -> ValuePolicy:
        model = cls._new_model(settings, context)
        restore_module(model, state)
        return ValuePolicy(model, settings)


def _valuer(utilities: Tensor, mixer: Mixer, state: Tensor) -> Valuer:
    """The mixer's weights are found at the first call, as some targets never make one."""
    mixes: list[Mix] = []

    def values(actions: Tensor) -> Tensor:
        if not mixes:
            mixes.append(mixer.at(state))
        return mixes[0](utilities.gather(2, actions.mT).mT)

    return values


class Vdn(Iql):
    """The team's value is the sum of its agents' utilities."""

    check_settings = (_QUICK | {"double_q": False, "trace_decay": 0.5},)

    @staticmethod
    def make_mixer(settings: ValueSettings, spec: EnvSpec, generator: torch.Generator) -> Mixer:
        return Sum()


class Qmix(Iql):
    """The team's value rises with each utility, in a way that depends on the state."""

    Settings: ClassVar[type] = QmixSettings
    check_settings = (_QUICK | {"mixing_width": 8, "hyper_width": 8},)

    @staticmethod
    def make_mixer(settings: QmixSettings, spec: EnvSpec, generator: torch.Generator) -> Mixer:
        return Monotonic(settings, spec.team or 1, state_size(spec), generator)
