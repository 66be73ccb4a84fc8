"""Trained policies on disk. A file says which learner made it, and for what."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from attrs import frozen
from gymnasium.spaces import Box, Discrete, MultiDiscrete

from marl_core.contracts.errors import UsageError, suggestion
from marl_core.contracts.groups import GroupPolicies, splits_groups
from marl_core.contracts.plain_data import Layer, State, merged
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import ActionMap, Context, EnvSpec, Part, TaskForm
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry
from marl_core.storage import migrations
from marl_core.storage.run_folder import POLICY, read_summary


@frozen(kw_only=True)
class PolicyFile:
    """A stored policy, with the learner and the environment that it was trained with."""

    step: int
    learner: Layer
    env: Layer
    eval_env: Layer  # the settings that differed in evaluation
    wrappers: list[Layer]
    shapers: list[Layer]
    spec: State
    policy: State

    def build(self, registry: Registry, device: str, scope: ExitStack | None = None) -> Policy:
        learner = Choice.resolve(registry, "learner", self.learner).for_spec(self.env_spec)
        context = Context(spec=self.env_spec, device=device, scope=scope)
        with TorchGenerator(seed=0):
            load = partial(learner.cls.load_policy, learner.settings)
            if splits_groups(learner.cls, learner.settings, context.spec):
                return GroupPolicies.load(load, context, self.policy)
            policy: Policy = load(context, self.policy)
        return policy

    @property
    def evaluated_env(self) -> Layer:
        """The environment's settings as they were in the run's evaluations."""
        return merged(self.env, self.eval_env)

    @property
    def env_spec(self) -> EnvSpec:
        values = _with_tuples(self.spec)
        values["shared"] = {name: tuple(shape) for name, shape in values["shared"].items()}
        values["parts"] = {
            name: Part(**_with_tuples(part)) for name, part in values.get("parts", {}).items()
        }
        values["groups"] = _with_tuples(values.get("groups", {}))
        values |= {key: _space_from(values[key]) for key in ("observation", "action")}
        if action_map := values.get("action_map"):
            parts = tuple(Part(**_with_tuples(part)) for part in action_map.get("parts", ()))
            values["action_map"] = ActionMap(**action_map | {"parts": parts})
        values["task_forms"] = tuple(
            TaskForm(
                **{key: tuple(Part(**_with_tuples(p)) for p in own) for key, own in form.items()}
            )
            for form in values.get("task_forms", ())
        )
        return EnvSpec(**values)


def _space_from(state: State) -> Box | Discrete | MultiDiscrete:
    if "counts" in state:
        return MultiDiscrete(state["counts"])
    return Discrete(state["n"]) if "n" in state else Box(**state, dtype=state["low"].dtype)


def _with_tuples(state: State) -> State:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in state.items()}


def spec_state(spec: EnvSpec) -> State:
    def space_state(space: Box | Discrete | MultiDiscrete) -> State:
        if isinstance(space, Box):
            return {"low": np.array(space.low), "high": np.array(space.high)}
        return {"n": int(space.n)} if isinstance(space, Discrete) else {"counts": space.nvec}

    spaces = {"observation": space_state(spec.observation), "action": space_state(spec.action)}
    parts = {name: attrs.asdict(part) for name, part in spec.parts.items()}
    action_map = attrs.asdict(spec.action_map) if spec.action_map else None
    return (
        attrs.asdict(
            spec, recurse=False, filter=attrs.filters.exclude("score_meaning", "baselines")
        )
        | spaces
        | {
            "action_map": action_map,
            "parts": parts,
            "task_forms": list(map(attrs.asdict, spec.task_forms)),
        }
    )


def find_policy_file(registry: Registry, source: str | Path) -> PolicyFile | None:
    """From a run folder, a file or a shipped policy's name. None for a heuristic's name."""
    path = Path(source)
    if path.is_dir():
        read_summary(path)
        path /= POLICY
    elif not path.exists():
        if isinstance(source, Path) or len(path.parts) > 1 or path.suffix == ".safetensors":
            raise UsageError(f"There is no run folder or policy file at {path}.")
        if ":" not in source and source not in (
            names := [c.name for c in registry.of_kind("policy")]
        ):
            folders = [file.parent.name for file in Path().glob(f"*/{POLICY}")]
            hint = suggestion(source, [*names, *folders])
            raise UsageError(f"'{source}' is no run folder, file or installed policy. {hint}")
        target = registry.find("policy", source).target
        if not isinstance(target, Path):
            return None
        path = target
    elif path.suffix != ".safetensors":
        raise UsageError(f"{path} is no policy. Name a run folder or a .safetensors file.")
    return PolicyFile(**migrations.read_policy_state(registry, path))


def require_policy_file(registry: Registry, source: str | Path) -> PolicyFile:
    file = find_policy_file(registry, source)
    if file is None:
        raise UsageError(f"'{source}' is a heuristic. Name a run folder or a trained policy.")
    return file


def read_policy(source: str | Path) -> PolicyFile:
    """What a trained policy says of itself, such as the environment that it was trained on."""
    return require_policy_file(Registry(), source)


def load_policy(
    source: str | Path,
    *,
    device: str = "cpu",
    components: Iterable[Any] = (),
    scope: ExitStack | None = None,
) -> Policy:
    """The trained policy in a run folder or a file. No environment is built.

    It computes with your program's own settings or, until `scope` closes, on one thread.
    """
    registry = Registry(components)
    return require_policy_file(registry, source).build(registry, device, scope)
