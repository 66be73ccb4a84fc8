"""`matrix`: which environments and learners fit, and why the others don't."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from marl_core.config.merge import overridden
from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError, brief, explaining_failures
from marl_core.contracts.needs import needs_of
from marl_core.contracts.protocols import Env
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry
from marl_core.runtime.building import build_env, closing
from marl_core.runtime.fitting import adapter_for, require_buffer


@explaining_failures()
def matrix(
    envs: Iterable[str] = (), settings: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    """Say which environments and learners fit each other, and why the others don't.

    `env`, `learner`, `fits`, `reason` and `wrapper` for each pair, under the learner's defaults.

    Without `envs` it covers all that are installed, and the examples of each family. `settings`
    are dotted keys under `env`, for those that are named.
    """
    registry, named, settings = Registry(), list(envs), settings or {}
    registry.trust(named)
    if any(not (named and key.startswith("env.")) for key in settings):
        raise UsageError("Only a named environment can be set here, as in --env E --set env.KEY=V.")
    installed = sorted({name for c in registry.of_kind("env") for name in c.instances})
    rows = []
    for name in named or installed:
        table = overridden({"env": {"name": name}}, settings)["env"]
        try:
            env = build_env(registry, Choice.resolve(registry, "env", table), (), 1)
        except PLUGIN_FAULTS as error:  # an outsider's environment may fail in any way
            if named:
                raise
            rows += [
                _row(name, learner, f"'{name}' can't be built: {error}")
                for learner in _learners(registry)
            ]
        else:
            with closing(env):
                rows += _rows(registry, table, env)
    return rows


def _learners(registry: Registry) -> list[str]:
    return sorted({name for c in registry.of_kind("learner") for name in c.instances})


def _rows(registry: Registry, table: Mapping[str, Any], env: Env) -> Iterator[dict[str, Any]]:
    for learner in _learners(registry):
        try:
            yield _row(table["name"], learner, *_verdict(registry, table, env, learner))
        except UsageError as error:
            yield _row(table["name"], learner, str(error))
        except PLUGIN_FAULTS as error:
            yield _row(table["name"], learner, f"it is broken ({brief(error)})")


def _verdict(
    registry: Registry, table: Mapping[str, Any], env: Env, learner: str
) -> tuple[str | None, str | None]:
    """Why the learner doesn't fit, if it doesn't; and any wrapper that it acts through."""
    config = RunConfig.resolve(registry, {"env": table, "learner": {"name": learner}})
    require_buffer(registry, config.learner, config.buffer)
    adapter = adapter_for(registry, config.learner.cls, env)
    spec = (adapter.build(env) if adapter else env).spec
    reasons = (
        f"{'it' if part is config.learner else part.label} needs {'; '.join(unmet)}"
        for part in (*config.learner.for_spec(spec).with_parts(), config.buffer)
        if part and (unmet := needs_of(part.cls).unmet_by(spec))
    )
    return next(reasons, None), adapter.name if adapter else None


def _row(env: str, learner: str, reason: str | None, wrapper: str | None = None) -> dict[str, Any]:
    return {
        "env": env,
        "learner": learner,
        "fits": not reason,
        "reason": reason or "",
        "wrapper": wrapper,
    }
