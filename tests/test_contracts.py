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
TITLES = {one.__name__.replace("_", " ") for checks in CHECKS.values() for one in checks}
FIRST = {"specs hold", "actions are legal", "state restores exactly", "learns"}


def test_every_protocol_has_an_installed_component():
    assert {component.kind for component in COMPONENTS} >= {"env", "buffer", "learner", "shaper"}


@pytest.mark.parametrize(
    "checks",
    [
        pytest.param(FIRST, id="first"),
        pytest.param(TITLES - FIRST, id="rest", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("component", COMPONENTS, ids=lambda component: component.name)
def test_a_component_keeps_its_contract(component, checks):
    results = list(findings(component.name, kind=component.kind, only=checks))
    assert results
    assert [f"{result.check}: {result.problem}" for result in results if result.problem] == []
