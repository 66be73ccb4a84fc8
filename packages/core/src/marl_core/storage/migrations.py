"""Reading what earlier formats stored, in today's form. `tests/released` has a sample of each.

Core upgrades what core wrote, and offers each component's part to the hook `marl_upgrade`.
"""

from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np

from marl_core.contracts.plain_data import Layer, State
from marl_core.plugins.hooks import Outdated
from marl_core.plugins.registry import Registry
from marl_core.storage import archive

_DIGEST_KEYS = ("map", "files", "table")  # under which format 1's environments saved their digest


def upgraded_config(config: Layer, version: int, registry: Registry | None = None) -> Layer:
    """A stored configuration, with the values that later settings had in effect then."""
    config = deepcopy(config)
    if version < archive.FORMAT:
        registry = registry or _installed()
        config.setdefault("workers", 1)
        for kind in ("env", "learner", "buffer"):
            _offer(registry, version, kind, config.get(kind))
    return config


@cache  # a sweep has thousands of configurations
def _installed() -> Registry:
    return Registry()


def read_policy_state(registry: Registry, path: Path) -> State:
    file, version = archive.read_state(path, "policy")
    return _upgraded_policy(registry, file, version) if version < archive.FORMAT else file


def upgraded_checkpoint(registry: Registry, checkpoint: State, version: int) -> State:
    if version == archive.FORMAT:
        return checkpoint
    config, trainer = checkpoint["config"], checkpoint["trainer"]
    config.setdefault("workers", 1)
    checkpoint["other_ranks"], trainer["torch_generator"] = [], {}
    trainer["tally"]["by_agent"] = np.zeros((config["copies"], 0))
    if version == 1:
        checkpoint |= {"initial_checksum": None, "restarts": []}
        trainer["reported_metrics"] = []
    _offer(registry, version, "env", config["env"], state=_bare_env(checkpoint))
    for kind in ("learner", "buffer"):
        _offer(registry, version, kind, config.get(kind), state=trainer[kind])
    if best := checkpoint["scores"]["best_file"]:
        _upgraded_policy(registry, best, version)
    return checkpoint


def _upgraded_policy(registry: Registry, file: State, version: int) -> State:
    _offer(registry, version, "env", file["env"])
    _offer(registry, version, "learner", file["learner"], policy=file["policy"])
    return file


def _offer(registry: Registry, version: int, kind: str, table: object, **stored: State) -> None:
    if isinstance(table, dict) and isinstance(table.get("name"), str):
        outdated = Outdated(format=version, kind=kind, table=table, **stored)
        list(registry.call_each("marl_upgrade", outdated=outdated))


def _bare_env(checkpoint: State) -> State:
    env: State = checkpoint["trainer"]["env"]
    for _ in checkpoint["config"]["wrappers"]:
        env = env.get("env", env)
    return env


def file_digests(checkpoint: State) -> list[int | None]:
    """What `run.json` holds from format 2 on, as far as a checkpoint of format 1 tells."""
    env, config = _bare_env(checkpoint), checkpoint["config"]
    digest = next((env[key] for key in _DIGEST_KEYS if type(env.get(key)) is int), None)
    return [digest, None if config["eval"]["env"] else digest]
