from .assembly import make_env
from .catalogue import describe
from .config import RunConfig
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
from .discovery import Component, list_components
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
from .hooks import hookimpl
from .needs import Needs
from .policy_files import load_policy
from .scoring import evaluate
from .settings import NoSettings, setting
from .tables import check_actions, random_actions, select_copy, stack_copies, team_table
from .tallies import Means
from .training import Interrupted, resume, run

__all__ = [
    "Array",
    "Buffer",
    "CannotDrawError",
    "Component",
    "Context",
    "Drawable",
    "Env",
    "EnvSpec",
    "Episodes",
    "Evaluation",
    "IllegalActionError",
    "Interrupted",
    "Learner",
    "Means",
    "Needs",
    "NoSettings",
    "NonFiniteError",
    "Observation",
    "Policy",
    "RewardShaper",
    "Rollouts",
    "RunConfig",
    "RunResult",
    "State",
    "Stats",
    "Step",
    "Transition",
    "Transitions",
    "UsageError",
    "check_actions",
    "describe",
    "evaluate",
    "hookimpl",
    "list_components",
    "load_policy",
    "make_env",
    "missing_extra",
    "random_actions",
    "resume",
    "run",
    "select_copy",
    "setting",
    "stack_copies",
    "suggestion",
    "team_table",
]
