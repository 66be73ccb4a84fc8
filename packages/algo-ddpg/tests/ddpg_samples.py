"""What the tests of MADDPG and of its variants use."""

import attrs
import torch

from marl_algo_common import Replay
from marl_algo_ddpg import MaddpgSettings
from marl_core import Context, as_transition, make_env
from marl_core.testing import ToyEnv

LEADER, FOLLOWER = 0, 1
SMALL = MaddpgSettings(actor_hidden=(8,), critic_hidden=(8,), actor_rate=0.1, standardise=False)


def parameters_of(learner, agent):
    team = learner.model
    return [*team.actors[str(agent)].parameters(), *team.critics[str(agent)].parameters()]


def filled(cls, steps=4, **spec_changes):
    """A learner of two agents, with steps in its buffer, and a batch of them."""
    env = make_env(ToyEnv, 8, {"agents": 2})
    context = Context(spec=attrs.evolve(env.spec, **spec_changes), copies=8, steps=1000)
    buffer = Replay(Replay.Settings(capacity=99), context)
    learner, table = cls(SMALL, context, buffer), env.reset({copy: copy for copy in range(8)})
    for _ in range(steps):
        actions = learner.act(table)
        step = env.step(actions)
        learner.observe(as_transition(table, actions, step))
        table = step.observation
    return learner, buffer.sample(64)


def weights(learner, agent):
    return torch.cat([p.detach().flatten() for p in parameters_of(learner, agent)])


def actors_views(learner, batch, monkeypatch):
    """The actions that each agent's critic was shown for its actor's step, in order."""
    seen, value = {}, learner.model.value

    def watched(agent, inputs, actions):
        if actions[agent].requires_grad:
            seen[agent] = actions
        return value(agent, inputs, actions)

    monkeypatch.setattr(learner.model, "value", watched)
    learner.learn(batch)
    return seen
