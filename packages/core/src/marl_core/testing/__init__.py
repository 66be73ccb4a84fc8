"""The contract suite, and small solvable environments. Needs the extra `testing`."""

from importlib.util import find_spec

from marl_core.contracts.errors import missing_extra

if find_spec("hypothesis") is None:
    raise missing_extra("The contract suite", "marl-core", "testing")

from marl_core.testing.cases import ContractError
from marl_core.testing.delayed_toy import DelayedToyEnv
from marl_core.testing.suite import Finding, check, findings
from marl_core.testing.toy import ToyEnv, toys_for

__all__ = ["ContractError", "DelayedToyEnv", "Finding", "ToyEnv", "check", "findings", "toys_for"]
