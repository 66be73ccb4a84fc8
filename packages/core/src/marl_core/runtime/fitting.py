"""Refusing components that don't fit together, with the reason and those that would."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError
from marl_core.contracts.needs import needs_of
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import EnvSpec
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry


def adapter_for(registry: Registry, learner: type, env: Env) -> Choice | None:
    """The wrapper that a learner names as its `adapter`, if it makes this environment fit."""
    name, needs = getattr(learner, "adapter", None), needs_of(learner)
    if name is None or not needs.unmet_by(env.spec):
        return None
    adapter = Choice.resolve(registry, "wrapper", {"name": name})
    if needs_of(adapter.cls).unmet_by(env.spec) or needs.unmet_by(adapter.build(env).spec):
        return None
    return adapter


def unmet_needs(registry: Registry, cls: type, env: Env) -> list[str]:
    """What a component lacks here, even through its adapter."""
    return [] if adapter_for(registry, cls, env) else needs_of(cls).unmet_by(env.spec)


def installed(registry: Registry, kind: str, fits: Callable[[Any], bool]) -> list[str]:
    """The names of a kind whose class fits. One that is broken doesn't."""
    names = []
    for component in registry.of_kind(kind):
        with suppress(*PLUGIN_FAULTS):
            if isinstance(target := component.load(), type) and fits(target):
                names.append(component.name)
    return sorted(names)


def require_fit(
    registry: Registry, choice: Choice, env_name: str, env: Env, wrappers: Sequence[Choice] = ()
) -> None:
    if unmet := needs_of(choice.cls).unmet_by(env.spec):
        kind = choice.component.kind
        others = installed(registry, kind, lambda cls: not unmet_needs(registry, cls, env))
        through = " and".join(f" through the wrapper '{one.name}'" for one in wrappers)
        raise UsageError(
            f"The {kind} '{choice.name}' doesn't fit '{env_name}'{through}: "
            f"it needs {'; '.join(unmet)}. {_alternatives(kind, others)}"
        )


def require_fit_through_adapter(
    registry: Registry, choice: Choice, config: RunConfig, before: Env, after: Env
) -> None:
    """Name the adapter, which the user never asked for, where it alone is in the way."""
    needs = needs_of(choice.cls)
    if (unmet := needs.unmet_by(after.spec)) and not needs.unmet_by(before.spec):
        others = installed(registry, "learner", lambda cls: not needs_of(cls).unmet_by(before.spec))
        raise UsageError(
            f"The learner '{config.learner.name}' acts on '{config.env.name}' through the wrapper "
            f"'{config.wrappers[-1].name}', and that wrapper takes away what {choice.label} needs: "
            f"{'; '.join(unmet)}. Leave out the {choice.component.kind}, or change the learner. "
            + _alternatives("learner", others)
        )


def require_same_interface(trained: EnvSpec, offered: EnvSpec, subject: str) -> None:
    """Refuse an environment on which a policy made for another could not act."""
    compared = {
        "observations of shape": (trained.observation.shape, offered.observation.shape),
        "images of shape": (_image_shapes(trained), _image_shapes(offered)),
        "actions in": (trained.action, offered.action),
        "a team of": (trained.team, offered.team),
        "shared arrays": (dict(trained.shared), dict(offered.shared)),
        "edge features": (trained.edge_features, offered.edge_features),
    }
    for what, (expected, found) in compared.items():
        if expected != found:
            raise UsageError(
                f"{subject} has {what} {found}, but the policy is made for {expected}."
            )


def _image_shapes(spec: EnvSpec) -> dict[str, tuple[int, ...]]:
    return {name: part.shape for name, part in spec.images.items()}


def require_buffer(registry: Registry, learner: Choice, buffer: Choice | None) -> None:
    wanted = needs_of(learner.cls).batches
    if wanted == (buffer.cls.kind if buffer else None):
        return
    if wanted is None:
        raise UsageError(f"The learner '{learner.name}' uses no buffer. Leave it out.")
    given = f"'{buffer.name}' gives {buffer.cls.kind}" if buffer else "none is named"
    others = installed(registry, "buffer", lambda cls: cls.kind == wanted)
    raise UsageError(
        f"The learner '{learner.name}' needs a buffer of {wanted}, but {given}. "
        + _alternatives("buffer", others)
    )


def _alternatives(kind: str, names: list[str]) -> str:
    return f"These would fit: {', '.join(names)}." if names else f"No installed {kind} fits."
