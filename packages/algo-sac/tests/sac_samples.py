"""What several of the tests use."""

import json

import attrs
import numpy as np

import marl_core
from marl_algo_common import Replay
from marl_algo_sac import Sac
from marl_core import Context, as_transition
from marl_core.testing import ToyEnv
from marl_core.toolkit import structure

QUICK = Sac.check_settings[0]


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
    """A learner with its insides in reach."""

    def __init__(self, cls=Sac, **settings):
        self.env = marl_core.make_env(ToyEnv)
        context = Context(spec=self.env.spec)
        settings = structure(cls.Settings, QUICK | settings, "")
        self.learner = cls(settings, context, Replay(Replay.Settings(capacity=1000), context))
        self.steps = 0

    def go(self, steps, **flags):
        for self.steps in range(self.steps + 1, self.steps + 1 + steps):  # noqa: B020
            before = self.env.reset({0: self.steps})
            actions = self.learner.act(before)
            step = self.env.step(actions)
            ends = {
                name: np.array([flags.get(name, False)]) for name in ("terminated", "truncated")
            }
            self.learner.observe(attrs.evolve(as_transition(before, actions, step), **ends))
            stats = self.learner.update()
        return stats
