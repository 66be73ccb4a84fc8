from .cli.describe import describe
from .cli.matrix import matrix
from .cli.new import new_plugin
from .config.schema import RunConfig
from .contracts.columns import from_columns, to_columns
from .contracts.errors import CannotDrawError, IllegalActionError, NonFiniteError, UsageError
from .contracts.needs import Needs
from .contracts.optional import Drawable
from .contracts.plain_data import State, Stats
from .contracts.protocols import Buffer, Env, Learner, Policy, RewardShaper
from .contracts.records import (
    ActionMap,
    Array,
    Context,
    EnvSpec,
    Episodes,
    Observation,
    Part,
    Rollouts,
    Step,
    Transition,
    Transitions,
)
from .contracts.results import RunResult
from .contracts.tables import as_transition, check_actions, random_actions, team_table
from .contracts.wrapper import Wrapper
from .plugins.choice import Choice, chosen
from .plugins.component import Component, Kind
from .plugins.hooks import Chart, Outdated, RunSettings, hookimpl
from .plugins.registry import list_components
from .plugins.settings import NoSettings, setting
from .plugins.shipped import shipped_files
from .runtime.agent import Agent, load_agent
from .runtime.building import make_env
from .runtime.episodes import Evaluation
from .runtime.evaluate import evaluate
from .runtime.run import Interrupted, resume, run
from .storage.policy_files import load_policy
from .storage.read_run import StoredRun, read_run
from .toolkit.compiling import jit
from .toolkit.memory import require_memory

__all__ = [
    "ActionMap",
    "Agent",
    "Array",
    "Buffer",
    "CannotDrawError",
    "Chart",
    "Choice",
    "Component",
    "Context",
    "Drawable",
    "Env",
    "EnvSpec",
    "Episodes",
    "Evaluation",
    "IllegalActionError",
    "Interrupted",
    "Kind",
    "Learner",
    "Needs",
    "NoSettings",
    "NonFiniteError",
    "Observation",
    "Outdated",
    "Part",
    "Policy",
    "RewardShaper",
    "Rollouts",
    "RunConfig",
    "RunResult",
    "RunSettings",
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
    "describe",
    "evaluate",
    "from_columns",
    "hookimpl",
    "jit",
    "list_components",
    "load_agent",
    "load_policy",
    "make_env",
    "matrix",
    "new_plugin",
    "random_actions",
    "read_run",
    "require_memory",
    "resume",
    "run",
    "setting",
    "shipped_files",
    "team_table",
    "to_columns",
]
