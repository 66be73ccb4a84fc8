"""Helpers for the authors of plugins and tools."""

from marl_core.cli.options import Count, Json, Overrides, print_json, whole
from marl_core.config.merge import merged, overridden, parse_overrides
from marl_core.config.resolve import names_env, read_config
from marl_core.contracts.errors import Stopped, missing_extra, suggestion
from marl_core.contracts.seeds import TRAINING_SEEDS
from marl_core.contracts.tables import (
    bounded_dimensions,
    ranges,
    select_copy,
    stack_copies,
    take_copies,
    task_actions,
)
from marl_core.plugins.registry import list_charts
from marl_core.plugins.settings import structure
from marl_core.runtime.building import closing
from marl_core.runtime.metrics import Means
from marl_core.runtime.run import Plan, plan
from marl_core.storage.files import creating, read_toml, replacing, require_new, writing
from marl_core.storage.locks import Claim, claimed
from marl_core.storage.policy_files import PolicyFile, read_policy

__all__ = [
    "TRAINING_SEEDS",
    "Claim",
    "Count",
    "Json",
    "Means",
    "Overrides",
    "Plan",
    "PolicyFile",
    "Stopped",
    "bounded_dimensions",
    "claimed",
    "closing",
    "creating",
    "list_charts",
    "merged",
    "missing_extra",
    "names_env",
    "overridden",
    "parse_overrides",
    "plan",
    "print_json",
    "ranges",
    "read_config",
    "read_policy",
    "read_toml",
    "replacing",
    "require_new",
    "select_copy",
    "stack_copies",
    "structure",
    "suggestion",
    "take_copies",
    "task_actions",
    "whole",
    "writing",
]
