"""Building a run's components, and refusing those that don't fit together."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import gymnasium
from attrs import evolve, frozen
from gymnasium.spaces import Discrete

from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError, explaining_failures
from marl_core.contracts.needs import needs_of
from marl_core.contracts.parts import Flattened
from marl_core.contracts.protocols import Buffer, Env, Learner, RewardShaper
from marl_core.contracts.records import Context, EnvSpec
from marl_core.contracts.seeds import derive_seed
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry

log = logging.getLogger(__name__)


@frozen(kw_only=True)
class Parts:
    config: RunConfig
    env: Env
    bare_env: Env  # inside any wrappers
    eval_env: Env
    file_digests: list[int]  # of what the two environments read; 0 where they read nothing
    shapers: tuple[RewardShaper, ...]
    buffer: Buffer | None
    learner: Learner
    make_eval_env: Callable[[int], Env]  # with so many copies
    torch_generator: TorchGenerator


@explaining_failures()
def make_env(env: str | type, copies: int = 1, settings: Mapping[str, Any] | None = None) -> Env:
    """Build an environment by name, to step it yourself."""
    registry = Registry()
    choice = Choice.resolve(registry, "env", {**(settings or {}), "name": registry.name_of(env)})
    return build_env(registry, choice, (), copies)


def build_env(
    registry: Registry,
    choice: Choice,
    wrappers: Sequence[Choice],
    copies: int,
    *,
    flat: bool = False,
) -> Env:
    """With `flat`, any images become features."""
    if issubclass(choice.cls, gymnasium.Env):
        raise UsageError(
            f"{choice.cls.__name__} is a Gymnasium task. Give it an ID with gymnasium.register, "
            "and name that through an adapter; `marl-core list env` shows them."
        )
    env: Env = choice.build(copies)
    if isinstance(env.spec.action, Discrete) and env.spec.action.start:
        raise UsageError(
            f"The actions of '{choice.name}' are {env.spec.action}, but a row's action is an "
            "index from 0. Declare Discrete(n), and add the start in `step`."
        )
    return _wrapped(registry, choice.name, env, wrappers, flat)


def _wrapped(
    registry: Registry, name: str, env: Env, wrappers: Sequence[Choice], flat: bool
) -> Env:
    if env.spec.images and (flat or image_blind(*wrappers)):
        env = Flattened(env)
    for wrapper in wrappers:
        require_fit(registry, wrapper, name, env)
        env = wrapper.build(env)
    return env


def image_blind(*choices: Choice) -> Choice | None:
    """The first of these components, or of their parts, that reads only flat features."""
    for choice in choices:
        for part in choice.with_parts():
            if (images := needs_of(part.cls).images) is False or (part is choice and not images):
                return part
    return None


@contextmanager
def closing(*envs: Env) -> Iterator[None]:
    """Close those that have a `close` afterwards, whatever happens."""
    with ExitStack() as stack:
        for env in envs:
            if close := getattr(env, "close", None):
                stack.callback(close)
        yield


def assemble(registry: Registry, config: RunConfig, scope: ExitStack) -> Parts:
    """Closing `scope` closes the environments, and undoes any change to the process's settings."""
    bare_env = build_env(registry, config.env, (), config.copies)
    blind = image_blind(config.learner, *config.wrappers)
    if blind and bare_env.spec.images:
        log.warning(
            "Images are flattened into the features, which are all that %s reads.", blind.label
        )
    env = _wrapped(registry, config.env.name, bare_env, config.wrappers, flat=bool(blind))
    scope.enter_context(closing(env))
    unadapted = env
    if adapter := adapter_for(registry, config.learner.cls, env):
        log.warning(
            "The learner '%s' acts through the wrapper '%s'.", config.learner.name, adapter.name
        )
        env, config = adapter.build(env), evolve(config, wrappers=(*config.wrappers, adapter))
    config = evolve(config, learner=config.learner.for_spec(env.spec))
    shapers = config.shapers
    if shapers is None:
        default = env.spec.shaper
        shapers = (Choice.resolve(registry, "shaper", {"name": default}),) if default else ()
    for choice in filter(None, (*config.learner.with_parts(), config.buffer, *shapers)):
        if adapter:
            _require_fit_through_adapter(registry, choice, config, unadapted, env)
        require_fit(registry, choice, config.env.name, env, config.wrappers)
    require_buffer(registry, config.learner, config.buffer)

    eval_copies = min(config.eval.copies, config.eval.episodes)
    bare_eval_env = build_env(registry, config.eval_env, (), eval_copies)
    eval_env = _wrapped(registry, config.env.name, bare_eval_env, config.wrappers, flat=bool(blind))
    scope.enter_context(closing(eval_env))
    require_same_interface(env.spec, eval_env.spec, "The environment under [eval.env]")

    def context(purpose: str) -> Context:
        return Context(
            spec=env.spec,
            copies=config.copies,
            seed=derive_seed(config.seed, purpose),
            steps=config.ends[0],
            device=config.device,
            threads=config.threads,
            scope=scope,
        )

    def build() -> dict[str, Any]:
        with (generator := TorchGenerator(derive_seed(config.seed, "learner"))):
            buffer = config.buffer.build(context("buffer")) if config.buffer else None
            return {
                "buffer": buffer,
                "learner": config.learner.build(context("learner"), buffer),
                "shapers": build_shapers(shapers, context),
                "torch_generator": generator,
            }

    had_torch, built = "torch" in sys.modules, build()
    if not had_torch and "torch" in sys.modules:  # a constructor imported it, too late to be seeded
        built = build()
    return Parts(
        config=evolve(config, shapers=shapers),
        env=env,
        bare_env=bare_env,
        eval_env=eval_env,
        file_digests=[int(getattr(one, "file_digest", 0)) for one in (bare_env, bare_eval_env)],
        make_eval_env=partial(
            build_env, registry, config.eval_env, config.wrappers, flat=bool(blind)
        ),
        **built,
    )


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


def build_shapers(
    choices: Sequence[Choice], context: Callable[[str], Context]
) -> tuple[RewardShaper, ...]:
    return tuple(choice.build(context(f"shaper {i}")) for i, choice in enumerate(choices))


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


def _require_fit_through_adapter(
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
