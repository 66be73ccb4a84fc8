"""A small task for any learner."""

import marl_core
from marl_core.contracts.needs import needs_of
from marl_core.plugins.registry import Registry
from marl_core.testing import ToyEnv, toys_for


def last_toy(learner):
    """The class and the settings of the last environment that its contract is checked on."""
    settings = {**(getattr(learner, "check_envs", None) or toys_for(needs_of(learner)))[-1]}
    return settings.pop("name", ToyEnv), settings


def train(out, env, learner, steps, callback=None, **settings):
    """A quick run, on the settings that the learner gives for the contract suite."""
    quick = Registry().find("learner", learner).load().check_settings[0]
    env = env if isinstance(env, dict) else {"name": env}
    config = {"env": env, "learner": quick | {"name": learner}, "steps": steps, "copies": 4}
    return marl_core.run(config, settings=settings, out=out, progress=False, callback=callback)
