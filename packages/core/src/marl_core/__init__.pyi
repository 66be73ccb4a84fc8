from .agent import Agent, load_agent
from .archive import replacing, require_new, writing
from .assembly import closing, make_env
from .catalogue import describe
from .columns import from_columns, to_columns
from .config import Choice, RunConfig, chosen
from .contracts import (
    Array,
    Buffer,
    Context,
    Drawable,
    Env,
    EnvSpec,
    Episodes,
    Learner,
    Observation,
    Policy,
    RewardShaper,
    Rollouts,
    State,
    Stats,
    Step,
    Transition,
    Transitions,
)
from .discovery import Component, list_charts, list_components
from .errors import (
    CannotDrawError,
    IllegalActionError,
    NonFiniteError,
    UsageError,
    missing_extra,
    suggestion,
)
from .evaluation import Evaluation
from .folder import RunResult
from .hooks import Chart, hookimpl
from .layers import merged, overridden, parse_overrides, read_toml
from .needs import Needs
from .options import Count, Json, Overrides, print_json, whole
from .pairs import matrix
from .policy_files import PolicyFile, load_policy, read_policy
from .scaffolding import new_plugin
from .scoring import evaluate
from .seeds import TRAINING_SEEDS
from .settings import NoSettings, setting, structure
from .stored import StoredRun, read_run
from .tables import (
    as_transition,
    check_actions,
    random_actions,
    select_copy,
    stack_copies,
    take_copies,
    team_table,
)
from .tallies import Means
from .training import Interrupted, Plan, plan, read_config, resume, run
from .wrapping import Wrapper

__all__ = [
    "TRAINING_SEEDS",
    "Agent",
    "Array",
    "Buffer",
    "CannotDrawError",
    "Chart",
    "Choice",
    "Component",
    "Context",
    "Count",
    "Drawable",
    "Env",
    "EnvSpec",
    "Episodes",
    "Evaluation",
    "IllegalActionError",
    "Interrupted",
    "Json",
    "Learner",
    "Means",
    "Needs",
    "NoSettings",
    "NonFiniteError",
    "Observation",
    "Overrides",
    "Plan",
    "Policy",
    "PolicyFile",
    "RewardShaper",
    "Rollouts",
    "RunConfig",
    "RunResult",
    "State",
    "Stats",
    "Step",
    "StoredRun",
    "Transition",
    "Transitions",
    "UsageError",
    "Wrapper",
    "as_transition",
    "check_actions",
    "chosen",
    "closing",
    "describe",
    "evaluate",
    "from_columns",
    "hookimpl",
    "list_charts",
    "list_components",
    "load_agent",
    "load_policy",
    "make_env",
    "matrix",
    "merged",
    "missing_extra",
    "new_plugin",
    "overridden",
    "parse_overrides",
    "plan",
    "print_json",
    "random_actions",
    "read_config",
    "read_policy",
    "read_run",
    "read_toml",
    "replacing",
    "require_new",
    "resume",
    "run",
    "select_copy",
    "setting",
    "stack_copies",
    "structure",
    "suggestion",
    "take_copies",
    "team_table",
    "to_columns",
    "whole",
    "writing",
]
