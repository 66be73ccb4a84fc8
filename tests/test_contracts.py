"""The contract suite, over everything that is installed."""

from pathlib import Path

import pytest

from marl_core.plugins.registry import Registry
from marl_core.testing import findings
from marl_core.testing.suite import checks_of

REGISTRY = Registry()
CHECKS = {kind: checks for kind in REGISTRY.defined_kinds if (checks := checks_of(REGISTRY, kind))}
COMPONENTS = [
    c
    for c in REGISTRY.components
    if c.kind in CHECKS and c.instances and not isinstance(c.target, Path)
]
QUICK = {"ppo", "dqn", "td3", "gym:", "battle", "replay", "mlp", "scale"}


def test_every_protocol_has_an_installed_component():
    assert {component.kind for component in COMPONENTS} >= {"env", "buffer", "learner", "shaper"}


@pytest.mark.parametrize(
    "component",
    [
        pytest.param(c, id=c.name, marks=[pytest.mark.slow] * (c.name not in QUICK))
        for c in COMPONENTS
    ],
)
def test_a_component_keeps_its_contract(component):
    results = list(findings(component.name, kind=component.kind))
    assert results
    assert [f"{result.check}: {result.problem}" for result in results if result.problem] == []
