from .agent import Agent, load_agent
from .archive import creating, replacing, require_new, writing
from .assembly import closing, make_env
from .catalogue import describe
from .claims import Claim, claimed
from .columns import from_columns, to_columns
from .compiling import jit
from .config import Choice, RunConfig, chosen
from .contracts import (
    ActionMap,
    Array,
    Buffer,
    Context,
    CountsUpdates,
    Drawable,
    Env,
    EnvSpec,
    Episodes,
    Learner,
    MayLoseEpisodes,
    Observation,
    Policy,
    Previewing,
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
    Stopped,
    UsageError,
    missing_extra,
    suggestion,
)
from .evaluation import Evaluation
from .folder import RunResult
from .hooks import Chart, hookimpl
from .layers import merged, overridden, parse_overrides, read_toml
from .memory import require_memory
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
    bounded_dimensions,
    check_actions,
    random_actions,
    ranges,
    select_copy,
    stack_copies,
    take_copies,
    task_actions,
    team_table,
)
from .tallies import Means
from .training import Interrupted, Plan, names_env, plan, read_config, resume, run
from .wrapping import Wrapper

__all__ = [
    "TRAINING_SEEDS",
    "ActionMap",
    "Agent",
    "Array",
    "Buffer",
    "CannotDrawError",
    "Chart",
    "Choice",
    "Claim",
    "Component",
    "Context",
    "Count",
    "CountsUpdates",
    "Drawable",
    "Env",
    "EnvSpec",
    "Episodes",
    "Evaluation",
    "IllegalActionError",
    "Interrupted",
    "Json",
    "Learner",
    "MayLoseEpisodes",
    "Means",
    "Needs",
    "NoSettings",
    "NonFiniteError",
    "Observation",
    "Overrides",
    "Plan",
    "Policy",
    "PolicyFile",
    "Previewing",
    "RewardShaper",
    "Rollouts",
    "RunConfig",
    "RunResult",
    "State",
    "Stats",
    "Step",
    "Stopped",
    "StoredRun",
    "Transition",
    "Transitions",
    "UsageError",
    "Wrapper",
    "as_transition",
    "bounded_dimensions",
    "check_actions",
    "chosen",
    "claimed",
    "closing",
    "creating",
    "describe",
    "evaluate",
    "from_columns",
    "hookimpl",
    "jit",
    "list_charts",
    "list_components",
    "load_agent",
    "load_policy",
    "make_env",
    "matrix",
    "merged",
    "missing_extra",
    "names_env",
    "new_plugin",
    "overridden",
    "parse_overrides",
    "plan",
    "print_json",
    "random_actions",
    "ranges",
    "read_config",
    "read_policy",
    "read_run",
    "read_toml",
    "replacing",
    "require_memory",
    "require_new",
    "resume",
    "run",
    "select_copy",
    "setting",
    "stack_copies",
    "structure",
    "suggestion",
    "take_copies",
    "task_actions",
    "team_table",
    "to_columns",
    "whole",
    "writing",
]
