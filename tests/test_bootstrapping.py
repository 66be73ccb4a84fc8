"""The check `learns` sees a wrong bootstrap term, in every learner that has one."""

import attrs
import numpy as np
import pytest

import marl_core
from marl_core.contracts.needs import needs_of
from marl_core.plugins.registry import Registry
from marl_core.testing import DelayedToyEnv, findings
from marl_core.testing.delayed_toy import action_value

LEARNERS = {c.name: c.load() for c in Registry().of_kind("learner") if needs_of(c.load()).batches}


def negated(learner):
    """A negative discount negates the term, wherever a learner or its buffer forms it."""
    section = "buffer" if needs_of(learner).batches == "rollouts" else "learner"
    settings = getattr(learner, "check_bootstrap", {}) | {f"{section}.discount": -0.95}
    return type("Negated", (learner,), {"check_bootstrap": settings})


def misreading(learner, *, as_ending):
    class Misreading(learner):
        def observe(self, transition):
            ended = transition.terminated | transition.truncated
            flags = {"terminated": ended & as_ending, "truncated": ended & (not as_ending)}
            super().observe(attrs.evolve(transition, **flags))

    return Misreading


FAULTS = {
    "negated": negated,
    "limit-as-ending": lambda learner: misreading(learner, as_ending=True),
    "ending-as-limit": lambda learner: misreading(learner, as_ending=False),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in ("dqn", "ppo", "qmix") else pytest.mark.exhaustive)
        for name in LEARNERS
    ],
)
def test_a_wrong_bootstrap_term_fails_the_check(name, fault):
    with attrs.validators.disabled():
        (finding,) = findings(FAULTS[fault](LEARNERS[name]), kind="learner", only=["learns"])
    assert "On a toy with a delayed reward" in (finding.problem or "it passed")


def test_dqn_learns_the_known_values(tmp_path):
    learner = LEARNERS["dqn"].check_settings[0] | {
        "name": "dqn",
        "discount": 0.9,
        "target_rate": 0.1,
    }
    config = {"env": {"actions": "discrete"}, "learner": learner, "steps": 3_000}
    marl_core.run(config, env=DelayedToyEnv, out=tmp_path, progress=False)
    table = marl_core.team_table(np.float32([[[1, 0, 0]], [[0, 1, 1]]]), np.ones(2, bool))
    predicted = marl_core.load_policy(tmp_path).predict(table, np.zeros((2, 0)))
    assert predicted == pytest.approx([action_value(1, 0.9), 4], abs=0.1)
