"""What several of the tests use."""

import json

import attrs
import numpy as np

import marl_core
from marl_algo_ace import Ace, AceSettings
from marl_algo_ace.sac import QUICK
from marl_algo_common import Replay
from marl_core import Context, as_transition
from marl_core.testing import ToyEnv


def train(out, learner, steps, env=ToyEnv, seed=0, init_from=None, **settings):
    config = {"learner": QUICK | settings, "log_every": 10, "eval": {"every": 1000, "episodes": 2}}
    marl_core.run(
        config,
        env=env,
        learner=learner,
        steps=steps,
        seed=seed,
        init_from=init_from,
        out=out,
        progress=False,
    )
    return [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]


def logged(lines, name):
    return [line[name] for line in lines if name in line]


def paying(pay):
    class Paying(ToyEnv):
        def step(self, actions):
            step = super().step(actions)
            return attrs.evolve(step, reward=np.where(step.reward != 0, pay(actions, step), 0.0))

    return Paying


class Driver:
    """An `Ace` with its insides in reach."""

    def __init__(self, **settings):
        self.env = marl_core.make_env(ToyEnv)
        context = Context(spec=self.env.spec)
        settings = AceSettings(**QUICK | {"causal_fit": "none", "reset_warmup": 0} | settings)
        self.ace = Ace(settings, context, Replay(Replay.Settings(capacity=1000), context))
        self.steps = 0

    def go(self, steps, **flags):
        for self.steps in range(self.steps + 1, self.steps + 1 + steps):  # noqa: B020
            before = self.env.reset({0: self.steps})
            actions = self.ace.act(before)
            step = self.env.step(actions)
            ends = {
                name: np.array([flags.get(name, False)]) for name in ("terminated", "truncated")
            }
            self.ace.observe(attrs.evolve(as_transition(before, actions, step), **ends))
            stats = self.ace.update()
        return stats
