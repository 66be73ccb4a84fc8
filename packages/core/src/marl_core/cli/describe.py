"""`describe`: a component's settings, its needs, and what it pairs with."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError, explaining_failures
from marl_core.contracts.needs import needs_of
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import EnvSpec
from marl_core.plugins.choice import Choice
from marl_core.plugins.component import Component
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import default_of, describe_type, settings_class
from marl_core.runtime.building import build_env, closing
from marl_core.runtime.fitting import installed, unmet_needs
from marl_core.runtime.metrics import metric_names

_USERS_OF_ENVS = ("learner", "shaper", "wrapper", "policy")


@explaining_failures()
def describe(name: str, kind: str | None = None) -> dict[str, Any]:
    """Plain data about a component. `kind` is needed only where two kinds share the name."""
    registry = Registry()
    searched = [known for known in registry.kinds(kind) if kind in (None, known)]
    found = registry.matching(registry.name_of(name), searched)
    # A package often gives its command its environment's name, and a command has `--help`.
    component, *others = [c for c in found if c.kind != "command"] or found
    if others:
        kinds = ", ".join(c.kind for c in (component, *others))
        raise UsageError(f"'{name}' names several kinds ({kinds}). Choose one with --kind.")
    about: dict[str, Any] = component.listing() | {"name": name}
    target = component.load()
    if isinstance(target, Path) and target.suffix == ".toml":
        return about | {"text": target.read_text(encoding="utf-8")}
    if isinstance(target, Path) or component.kind == "command":
        return about
    about |= {"settings": describe_settings(target), "needs": needs_of(target).phrases()}
    if component.kind != "env":
        return about | {
            "defaults": getattr(target, "defaults", {}),
            "pairs_with": _partners(registry, component),
        }
    if name == component.name and component.is_family:
        return about | {"examples": list(component.examples)}
    env = _env_of(registry, name)
    with closing(env):
        pairs = {
            kind: installed(registry, kind, lambda cls: not unmet_needs(registry, cls, env))
            for kind in _USERS_OF_ENVS
        }
    return about | {"spec": _spec_in_words(env.spec), "pairs_with": pairs}


def describe_settings(component: type) -> list[dict[str, Any]]:
    return [
        {
            "name": field.name,
            "type": describe_type(field.type),
            "default": default_of(field),
            "doc": field.metadata.get("doc", ""),
        }
        for field in attrs.fields(attrs.resolve_types(settings_class(component)))
    ]


def _env_of(registry: Registry, name: str) -> Env:
    return build_env(registry, Choice.resolve(registry, "env", {"name": name}), (), 1)


def _spec_in_words(spec: EnvSpec) -> dict[str, Any]:
    direction = "lower" if spec.score in spec.lower_is_better else "higher"
    return {
        "agents": spec.team or "varies",
        "features": spec.observation.shape[0],
        "images": [f"{name} {part.dtype}{list(part.shape)}" for name, part in spec.images.items()],
        "action": str(spec.action),
        "choices": math.prod(spec.choice_counts) if spec.choice_counts else None,
        "groups": list(spec.groups),
        "horizon": spec.horizon,
        "signals": list(spec.signals),
        "metrics": metric_names(spec),
        "score": f"{spec.score} ({direction} is better)",
        "shaper": spec.shaper,
    }


def _partners(registry: Registry, component: Component) -> dict[str, list[str]]:
    target = component.load()
    needs = needs_of(target)
    envs = []
    for env in registry.of_kind("env"):
        for name in env.instances:
            # One that can't be built here pairs with nothing.
            with suppress(*PLUGIN_FAULTS), closing(world := _env_of(registry, name)):
                envs += [] if unmet_needs(registry, target, world) else [name]
    partners = {"env": envs}
    if component.kind == "learner":
        partners["buffer"] = installed(registry, "buffer", lambda cls: cls.kind == needs.batches)
    if component.kind == "buffer":
        partners["learner"] = installed(
            registry, "learner", lambda cls: needs_of(cls).batches == target.kind
        )
    return partners
