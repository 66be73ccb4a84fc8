"""Building a run's components."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from attrs import evolve, frozen
from gymnasium.spaces import MultiDiscrete

from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import UsageError, explaining_failures
from marl_core.contracts.groups import GroupLearners, group_contexts, splits_groups
from marl_core.contracts.needs import needs_of
from marl_core.contracts.protocols import Buffer, Env, Learner, RewardShaper
from marl_core.contracts.ranks import Ranks
from marl_core.contracts.records import Context, EnvSpec
from marl_core.contracts.seeds import derive_seed
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.contracts.views import simplified
from marl_core.plugins.choice import Choice, resolve_list
from marl_core.plugins.registry import Registry
from marl_core.runtime.fitting import (
    adapter_for,
    require_buffer,
    require_fit,
    require_fit_through_adapter,
    require_same_interface,
)
from marl_core.runtime.workers import WorkerEnv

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
    ranks: Ranks


@explaining_failures()
def make_env(
    env: str | Callable[..., Any],
    copies: int = 1,
    settings: Mapping[str, Any] | None = None,
    wrappers: Sequence[Mapping[str, Any]] = (),
) -> Env:
    """Build an environment by name, to step it yourself. Each wrapper is a table with a `name`."""
    registry = Registry()
    registry.trust([settings, wrappers])
    choice = Choice.resolve(registry, "env", {**(settings or {}), "name": registry.name_of(env)})
    return build_env(registry, choice, resolve_list(registry, "wrapper", list(wrappers)), copies)


class Form(NamedTuple):
    """Which of an environment's richer forms its users take. They get the others simplified."""

    images: bool = True
    action_parts: bool = True

    @classmethod
    def taken_by(cls, *choices: Choice) -> "Form":
        return cls(not image_blind(*choices), all(needs_of(c.cls).action_parts for c in choices))

    @classmethod
    def of(cls, spec: EnvSpec) -> "Form":
        return cls(bool(spec.images), isinstance(spec.action, MultiDiscrete))


_RICHEST = Form()


def build_env(
    registry: Registry,
    choice: Choice,
    wrappers: Sequence[Choice],
    copies: int,
    form: Form = _RICHEST,
) -> Env:
    return _wrapped(registry, choice.name, _bare_env(choice, copies), wrappers, form)


def build_on(choice: Choice, context: Context, env: Env) -> Any:
    """Build a component that acts in `env`. A privileged policy is also given `env` itself."""
    return choice.build(context, env) if is_privileged(choice) else choice.build(context)


def is_privileged(choice: Choice) -> bool:
    return getattr(choice.cls, "privileged", False)


def _bare_env(choice: Choice, copies: int) -> Env:
    if issubclass(choice.cls, gymnasium.Env):
        raise UsageError(
            f"{choice.cls.__name__} is a Gymnasium task. Install an adapter for those."
        )
    env: Env = choice.build(copies)
    if np.any(getattr(env.spec.action, "start", 0)):
        raise UsageError(
            f"The actions of '{choice.name}' are {env.spec.action}, but a row's action is an "
            "index from 0. Declare Discrete(n), and add the start in `step`."
        )
    return env


def _in_workers(config: RunConfig, choice: Choice, copies: int) -> Env:
    if min(config.workers, copies) == 1:
        return _bare_env(choice, copies)
    forks = getattr(choice.cls, "forks", True)
    return WorkerEnv(partial(_bare_env, choice), copies, config.workers, config.threads, forks)


def _wrapped(
    registry: Registry, name: str, env: Env, wrappers: Sequence[Choice], form: Form
) -> Env:
    images, action_parts = map(min, form, Form.taken_by(*wrappers))
    env = simplified(env, images=images, action_parts=action_parts)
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
    """Close the environments afterwards, whatever happens."""
    with ExitStack() as stack:
        for env in envs:
            if close := getattr(env, "close", None):
                stack.callback(close)
        yield


def assemble(
    registry: Registry, config: RunConfig, scope: ExitStack, ranks: Ranks | None = None
) -> Parts:
    """Closing `scope` closes the environments, and undoes any change to the process's settings."""
    ranks, form, name = ranks or Ranks(), Form.taken_by(config.learner), config.env.name
    bare_env = _in_workers(config, config.env, config.copies)
    try:
        env = _wrapped(registry, name, bare_env, config.wrappers, form)
    except BaseException:
        with closing(bare_env):
            raise
    scope.enter_context(closing(env))
    if bare_env.spec.images and (blind := image_blind(config.learner, *config.wrappers)):
        log.warning(
            "Images are flattened into the features, which are all that %s reads.", blind.label
        )
    unadapted = env
    if adapter := adapter_for(registry, config.learner.cls, env):
        log.warning(
            "The learner '%s' acts through the wrapper '%s'.", config.learner.name, adapter.name
        )
        env, config = adapter.build(env), evolve(config, wrappers=(*config.wrappers, adapter))
    config = evolve(config, learner=config.learner.for_spec(env.spec).for_device(config.device))
    shapers = config.shapers
    if shapers is None:
        default = env.spec.shaper
        shapers = (Choice.resolve(registry, "shaper", {"name": default}),) if default else ()
    for choice in filter(None, (*config.learner.with_parts(), config.buffer, *shapers)):
        if adapter:
            require_fit_through_adapter(registry, choice, config, unadapted, env)
        require_fit(registry, choice, config.env.name, env, config.wrappers)
    require_buffer(registry, config.learner, config.buffer)

    if isinstance(env.spec.action, MultiDiscrete) and not form.action_parts:
        raise UsageError(
            f"'{name}' has too many combinations of actions for {config.learner.label}."
        )

    def make_eval_env(copies: int) -> Env:
        return _wrapped(
            registry, name, _in_workers(config, config.eval_env, copies), config.wrappers, form
        )

    bare_eval_env = _in_workers(
        config, config.eval_env, min(config.eval.copies, config.eval.episodes)
    )
    eval_env = _wrapped(registry, name, bare_eval_env, config.wrappers, form)
    scope.enter_context(closing(eval_env))
    require_same_interface(env.spec, eval_env.spec, "The environment under [eval.env]")

    def context(purpose: str) -> Context:
        return Context(
            spec=env.spec,
            copies=config.copies,
            seed=derive_seed(config.seed, purpose, ranks.rank),
            steps=config.ends[0],
            device=config.device,
            threads=config.threads,
            scope=scope,
            ranks=ranks,
        )

    def build() -> dict[str, Any]:
        with (generator := TorchGenerator(context("learner").seed)):
            learner, buffer = _learner_and_buffer(config, context("learner"), context("buffer"))
            built_shapers = build_shapers(shapers, context)
        return {
            "learner": learner,
            "buffer": buffer,
            "shapers": built_shapers,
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
        make_eval_env=make_eval_env,
        ranks=ranks,
        **built,
    )


def _learner_and_buffer(
    config: RunConfig, own: Context, buffers: Context
) -> tuple[Any, Buffer | None]:
    if splits_groups(config.learner.cls, config.learner.settings, own.spec):
        contexts = zip(group_contexts(own).items(), group_contexts(buffers).values(), strict=True)
        members = {name: _learner_and_buffer(config, a, b) for (name, a), b in contexts}
        return GroupLearners(own.spec.groups, members), None
    buffer = config.buffer.build(buffers) if config.buffer else None
    return config.learner.build(own, buffer), buffer


def build_shapers(
    choices: Sequence[Choice], context: Callable[[str], Context]
) -> tuple[RewardShaper, ...]:
    return tuple(choice.build(context(f"shaper {i}")) for i, choice in enumerate(choices))
