"""The contract suite, over everything that is installed."""

from pathlib import Path

import pytest

from marl_core.discovery import Registry
from marl_core.testing import findings
from marl_core.testing.suite import CHECKS

COMPONENTS = [
    c
    for c in Registry().components
    if c.kind in CHECKS and c.instances and not isinstance(c.target, Path)
]


def test_every_protocol_has_an_installed_component():
    assert {component.kind for component in COMPONENTS} >= {"env", "buffer", "learner", "shaper"}


@pytest.mark.parametrize("component", COMPONENTS, ids=lambda component: component.name)
def test_a_component_keeps_its_contract(component):
    results = list(findings(component.name, kind=component.kind))
    assert results
    assert [f"{result.check}: {result.problem}" for result in results if result.problem] == []
