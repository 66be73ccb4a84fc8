"""The contract suite, and small solvable environments. Needs the extra `testing`."""

from importlib.util import find_spec

from marl_core.contracts.errors import missing_extra

if find_spec("hypothesis") is None:
    raise missing_extra("The contract suite", "marl-core", "testing")

from marl_core.testing.cases import (
    Case,
    Check,
    ContractError,
    Subject,
    leaving_global_generators,
    once,
    require,
    require_same,
    through_disk,
    unchanged,
)
from marl_core.testing.delayed_toy import DelayedToyEnv
from marl_core.testing.playing import played
from marl_core.testing.suite import Finding, check, findings
from marl_core.testing.toy import ToyEnv, toys_for

__all__ = [
    "Case",
    "Check",
    "ContractError",
    "DelayedToyEnv",
    "Finding",
    "Subject",
    "ToyEnv",
    "check",
    "findings",
    "leaving_global_generators",
    "once",
    "played",
    "require",
    "require_same",
    "through_disk",
    "toys_for",
    "unchanged",
]
