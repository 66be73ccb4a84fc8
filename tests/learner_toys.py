"""A small task for any learner."""

from marl_core.contracts.needs import needs_of
from marl_core.testing import ToyEnv, toys_for


def last_toy(learner):
    """The class and the settings of the last environment that its contract is checked on."""
    settings = {**(getattr(learner, "check_envs", None) or toys_for(needs_of(learner)))[-1]}
    return settings.pop("name", ToyEnv), settings
