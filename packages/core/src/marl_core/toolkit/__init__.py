"""Helpers for the authors of plugins and tools."""

from marl_core.cli.options import Count, Imports, Json, Overrides, print_json, whole
from marl_core.config.merge import overridden, parse_overrides
from marl_core.config.resolve import names_env, read_config
from marl_core.contracts.errors import Stopped, missing_extra, suggestion
from marl_core.contracts.groups import GroupPolicies
from marl_core.contracts.needs import MAX_COMBINATIONS
from marl_core.contracts.observations import feature_slices, nested_action, split_observation
from marl_core.contracts.optional import DrawsSequences, Reseedable
from marl_core.contracts.plain_data import merged
from marl_core.contracts.ranks import Ranks
from marl_core.contracts.records import TaskForm
from marl_core.contracts.seeds import TRAINING_SEEDS
from marl_core.contracts.tables import (
    bounded_dimensions,
    ranges,
    select_copy,
    stack_copies,
    take_copies,
    task_actions,
)
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.contracts.views import simplified
from marl_core.plugins.choice import structure_own
from marl_core.plugins.fingerprints import source_digest
from marl_core.plugins.local_imports import import_own
from marl_core.plugins.registry import list_charts
from marl_core.plugins.settings import structure
from marl_core.plugins.user_classes import UserClasses, with_class_names
from marl_core.runtime.building import build_on, closing
from marl_core.runtime.metrics import Means, metric_names
from marl_core.runtime.run import Plan, plan
from marl_core.runtime.terminal import number
from marl_core.storage.archive import FORMAT as RUN_FORMAT
from marl_core.storage.files import creating, read_toml, replacing, require_new, writing
from marl_core.storage.locks import Claim, claimed
from marl_core.storage.migrations import upgraded_config
from marl_core.storage.policy_files import PolicyFile, read_policy

__all__ = [
    "MAX_COMBINATIONS",
    "RUN_FORMAT",
    "TRAINING_SEEDS",
    "Claim",
    "Count",
    "DrawsSequences",
    "GroupPolicies",
    "Imports",
    "Json",
    "Means",
    "Overrides",
    "Plan",
    "PolicyFile",
    "Ranks",
    "Reseedable",
    "Stopped",
    "TaskForm",
    "TorchGenerator",
    "UserClasses",
    "bounded_dimensions",
    "build_on",
    "claimed",
    "closing",
    "creating",
    "feature_slices",
    "import_own",
    "list_charts",
    "merged",
    "metric_names",
    "missing_extra",
    "names_env",
    "nested_action",
    "number",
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
    "simplified",
    "source_digest",
    "split_observation",
    "stack_copies",
    "structure",
    "structure_own",
    "suggestion",
    "take_copies",
    "task_actions",
    "upgraded_config",
    "whole",
    "with_class_names",
    "writing",
]
