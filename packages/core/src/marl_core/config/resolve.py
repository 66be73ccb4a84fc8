"""From a preset or a file, and any policy to start from, to one layer of plain data."""

import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from marl_core.config.inheritance import inheritable, stated_env
from marl_core.config.merge import SINGLE_COMPONENTS, overridden
from marl_core.config.schema import LoopConfig
from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer, merged
from marl_core.plugins.choice import AUTO, renamed
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import settings_class, structure
from marl_core.storage import run_folder
from marl_core.storage.files import read_toml
from marl_core.storage.policy_files import PolicyFile, require_policy_file


def read_config(
    source: str | Path | Mapping[str, Any] | None,
    registry: Registry | None = None,
    *,
    env_named: bool = False,
) -> Layer:
    """A preset or a TOML file as plain data, with no defaults filled in.

    A file in a run folder may be a stranger's. It is refused if it names a module that the user
    hasn't, or if its environment imports one and `env_named` doesn't say that the user names it.
    """
    if source is None or isinstance(source, Mapping):
        layer = _with_tables(merged({}, source or {}))
        if registry:
            registry.trust(layer)
        return layer
    registry = registry or Registry()
    path = Path(source)
    is_name = source == path.name and path.suffix != ".toml" and not path.is_file()
    if is_name:
        path = registry.find("preset", path.name).load()
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a TOML file, or use `marl-core resume`.")
    layer = _with_tables(read_toml(path))
    stored = any(run_folder.is_run(one.parent) for one in (path, path.resolve()))
    stored |= any(
        run_folder.is_run(one) and (one / run_folder.CONFIG).exists()
        for one in path.resolve().parents
    )
    if stored and not env_named and (name := _named(layer, "env")):
        refuse_unasked_import(registry, name)
    registry.require_trusted(layer) if stored else registry.trust(layer)
    if path.name == run_folder.CONFIG and (path.parent / run_folder.SUMMARY).exists():
        layer = run_folder.read_config_file(run_folder.read_summary(path.parent).folder, registry)
    initial = layer.get("init_from")
    if isinstance(initial, str) and (path.parent / initial).exists():
        layer["init_from"] = str(path.parent / initial)
    return layer


def _with_tables(layer: Layer) -> Layer:
    """`learner = "sac"` is short for a table with that name."""
    named = (
        key
        for key in SINGLE_COMPONENTS
        if isinstance(given := layer.get(key), str) or callable(given)
    )
    return layer | {key: {"name": layer[key]} for key in named}


def names_env(settings: Mapping[str, Any]) -> bool:
    """Whether a table, whose keys may be dotted, gives the environment's name."""
    env = settings.get("env")
    return (
        "env.name" in settings
        or isinstance(env, str)
        or (isinstance(env, Mapping) and "name" in env)
    )


def _named(layer: Layer, kind: str) -> str | None:
    name = layer[kind].get("name") if isinstance(layer.get(kind), dict) else None
    return name if isinstance(name, str) else None


def with_initial(
    registry: Registry, layer: Layer, settings: Mapping[str, Any]
) -> tuple[Layer, PolicyFile | None]:
    """The layer with its settings applied, and any policy that it starts from."""
    initial = None
    if isinstance(source := settings.get("init_from", layer.get("init_from")), str):
        initial = require_policy_file(registry, source)
        names = {key: value for key, value in settings.items() if key.split(".")[-1] == "name"}
        layer = _inherit(registry, initial, overridden(layer, names), stated_env(layer, settings))
        settings = {**settings, "init_from": run_folder.INITIAL}
    layer = overridden(_with_parts_renamed(registry, layer, settings), settings)
    return layer, initial


def _with_parts_renamed(registry: Registry, layer: Layer, settings: Mapping[str, Any]) -> Layer:
    """A part of the learner that is given another name keeps only the settings that both have."""
    table = layer.get("learner")
    if not (isinstance(table, dict) and (learner := _named(layer, "learner"))):
        return layer
    changed = {}
    for key, old in table.items():
        name = settings.get(f"learner.{key}.name", settings.get(f"learner.{key}"))
        if isinstance(old, dict) and isinstance(name, str) and old.get("name", name) != name:
            fields = attrs.fields_dict(settings_class(registry.find("learner", learner).load()))
            kind = key in fields and fields[key].metadata.get("kind")
            changed[key] = (
                renamed(registry, kind, old, name) if kind and name not in (AUTO, "none") else {}
            )
    return layer | {"learner": table | changed}


def _inherit(registry: Registry, initial: PolicyFile, layer: Layer, stated: Layer) -> Layer:
    """What a fine-tuning run doesn't say comes from the policy that it starts from."""
    learner_name = _named(layer, "learner") or initial.learner["name"]
    base: Layer = {"learner": renamed(registry, "learner", initial.learner, learner_name)}
    if _named(layer, "env") is None:
        refuse_unasked_import(registry, initial.env["name"])
    if _named(layer, "env") in (None, initial.env["name"]):
        kept = partial(inheritable, registry, initial.env["name"], stated=stated)
        base |= {
            "env": kept(initial.env),
            "wrappers": initial.wrappers,
            "shapers": initial.shapers,
            "eval": {"env": kept(initial.eval_env)},
        }
    return merged(base, layer)


def extended(layer: Layer, steps: int | None) -> Layer:
    if steps is None:
        return layer
    steps = structure(LoopConfig, {"steps": steps}, "").steps
    if steps == layer["steps"]:
        return layer
    if steps < layer["steps"]:
        raise UsageError(
            f"--steps is the run's new total, so it must be above its {layer['steps']:,}."
        )
    return layer | {"steps": steps, "extended_from": [*layer["extended_from"], layer["steps"]]}


def imports_module(registry: Registry, env_name: str) -> bool:
    """Whether building this environment would import a module that its name gives."""
    component = registry.find("env", env_name)
    ask = getattr(component.load(), "imports_module", None)
    return bool(ask and ask(env_name.removeprefix(component.name)))


def refuse_unasked_import(registry: Registry, name: str) -> None:
    """A stored name may not make us import a module: only the user's own word may."""
    if imports_module(registry, name) and not registry.trusts(name.split(":")[1]):
        raise UsageError(
            f"The stored environment imports a module, which runs its code. "
            f"If you trust it, name it yourself: --env {shlex.quote(name)}"
        )
