"""The wrapper `terminal-time-limit`."""

import numpy as np
from attrs import evolve

from marl_core import Env, Needs, NoSettings, Step, Wrapper


class TerminalTimeLimit(Wrapper):
    """A time limit ends the value, as in SMAC, so that no learner bootstraps through it."""

    needs = Needs(images=True, action_parts=True)

    def __init__(self, settings: NoSettings, env: Env) -> None:
        super().__init__(env, evolve(env.spec, time_limit=False))

    def outer_step(self, step: Step) -> Step:
        ended = step.terminated | step.truncated
        return evolve(step, terminated=ended, truncated=np.zeros_like(ended))
