"""A run's configuration, checked and with every default filled in."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import ge, le

from marl_core.config.hints import redirected
from marl_core.contracts.errors import UsageError, suggestion
from marl_core.contracts.plain_data import Layer, merged
from marl_core.plugins.choice import Choice, renamed, resolve_list
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import (
    UnknownSettingError,
    default_of,
    our_names,
    setting,
    settings_called,
    structure,
    unstructure,
)

MAX_COPIES = 65_536
MAX_EPISODES = 1_000_000


@frozen(kw_only=True)
class EvalConfig:
    every: int = setting(
        5_000, "Number of steps between evaluations.", ge(1), known_as="eval_freq test_interval"
    )
    episodes: int = setting(
        10,
        "Number of episodes in each evaluation.",
        ge(1),
        le(MAX_EPISODES),
        known_as="n_eval_episodes eval_episodes test_nepisode",
    )
    seed: int = setting(0, "Seed that picks the episodes, whatever the run's own seed is.", ge(0))
    copies: int = setting(10, "Number of episodes that are played at once.", ge(1), le(MAX_COPIES))
    max_steps: int = setting(10_000, "Step limit for episodes that have no horizon.", ge(1))
    env: dict[str, Any] = setting({}, "Settings of the environment that differ in evaluation.")


@frozen(kw_only=True)
class LoopConfig:
    steps: int = setting(
        100_000,
        "Number of environment steps to train for, summed over the copies.",
        ge(1),
        known_as="total_timesteps n_timesteps timesteps total_steps t_max max_n_frames",
    )
    seed: int = setting(0, "Random seed, which fixes everything random in training.", ge(0))
    copies: int = setting(
        1,
        "Number of parallel copies of the environment.",
        ge(1),
        le(MAX_COPIES),
        known_as="n_envs num_envs batch_size_run",
    )
    workers: int = setting(
        1,
        "Number of processes that step the copies; 1 steps them in the run's own.",
        ge(1),
        le(1024),
        known_as="num_workers n_workers vec_env_cls",
    )
    ranks: int | None = setting(
        None, "Number of processes that train together, which torchrun sets.", ge(2)
    )
    threads: int = setting(
        1, "Number of CPU threads to compute with.", ge(1), le(1024), known_as="num_threads"
    )
    device: str = setting("cpu", "Device on which the learner computes, such as cpu or cuda.")
    log_every: int = setting(
        1_000, "Number of steps between lines of metrics.", ge(1), known_as="log_interval"
    )
    checkpoint_every: float = setting(
        60.0,
        "Number of seconds between checkpoints.",
        ge(0),
        known_as="save_freq checkpoint_interval",
    )
    init_from: str | None = setting(None, "Run folder or policy to fine-tune.")
    extended_from: tuple[int, ...] = setting((), "Earlier values of `steps`, which `resume` sets.")
    eval: EvalConfig = field(factory=EvalConfig)

    def __attrs_post_init__(self) -> None:
        if any(early >= late for early, late in pairwise((0, *self.ends))):
            raise ValueError("'extended_from' must rise, and stay below 'steps'")

    @property
    def ends(self) -> tuple[int, ...]:
        """Each length that the run has had. Schedules span the first."""
        return (*self.extended_from, self.steps)


@frozen(kw_only=True)
class RunConfig(LoopConfig):
    """Every setting of a run, with its components resolved."""

    env: Choice
    wrappers: tuple[Choice, ...]
    shapers: tuple[Choice, ...] | None  # None until the environment has named its default
    learner: Choice
    buffer: Choice | None

    @classmethod
    def resolve(cls, registry: Registry, layer: Layer) -> "RunConfig":
        """From plain data, laid over the learner's `defaults`."""
        try:
            return cls._resolve(registry, layer)
        except UnknownSettingError as error:
            raise redirected(error, registry, layer, {"": LoopConfig, "eval": EvalConfig}) from None

    @classmethod
    def _resolve(cls, registry: Registry, layer: Layer) -> "RunConfig":
        for key in layer:
            if key not in (known := attrs.fields_dict(cls)):
                if key in ("sweep", "variants", "tune"):
                    command = key.replace("variants", "sweep")
                    raise UsageError(f"A file with a [{key}] table is for `marl-core {command}`.")
                names = settings_called(key, cls)
                raise UnknownSettingError(
                    "", key, our_names(names) if names else suggestion(key, known)
                )
        registry.require_trusted(layer.get("eval"))
        env = Choice.resolve(registry, "env", layer.get("env"))
        learner = Choice.resolve(registry, "learner", layer.get("learner"))
        defaults, buffer = dict(getattr(learner.cls, "defaults", {})), layer.get("buffer")
        registry.trust(defaults)
        if isinstance(buffer, Mapping) and isinstance(buffer.get("name"), str):
            defaults["buffer"] = renamed(registry, "buffer", defaults.get("buffer"), buffer["name"])
        layer = merged(defaults, layer)
        loop_keys = attrs.fields_dict(LoopConfig)
        loop = structure(LoopConfig, {k: v for k, v in layer.items() if k in loop_keys}, "")
        return cls(
            **attrs.asdict(loop, recurse=False),
            env=env,
            wrappers=resolve_list(registry, "wrapper", layer.get("wrappers", [])),
            shapers=resolve_list(registry, "shaper", layer["shapers"])
            if "shapers" in layer
            else None,
            learner=learner,
            buffer=Choice.resolve(registry, "buffer", layer["buffer"])
            if "buffer" in layer
            else None,
        )

    @property
    def eval_env(self) -> Choice:
        values = merged(unstructure(self.env.settings), self.eval.env)
        return attrs.evolve(
            self.env, settings=structure(type(self.env.settings), values, "eval.env")
        )

    @property
    def choices(self) -> list[Choice]:
        every = (self.env, *self.wrappers, *(self.shapers or ()), self.learner, self.buffer)
        return [part for choice in every if choice for part in choice.with_parts()]

    def left_to_defaults(self) -> list[str]:
        """Which of the run's own settings, and of its buffer's, are as the learner has them."""
        layer, own = self.to_layer(), getattr(self.learner.cls, "defaults", {})
        defaults = merged(unstructure(LoopConfig()), own)
        if self.buffer:
            fields = attrs.fields(type(self.buffer.settings))
            defaults["buffer"] = {f.name: default_of(f) for f in fields} | own.get("buffer", {})
        adapters = [getattr(self.learner.cls, "adapter", None)]
        keys = ["wrappers.name"] * ([one.name for one in self.wrappers] in ([], adapters))
        for key, default in defaults.items():
            if isinstance(default, dict):
                keys += [f"{key}.{k}" for k, v in default.items() if layer.get(key, {}).get(k) == v]
            elif layer.get(key) == default:
                keys.append(key)
        return keys

    def to_layer(self) -> Layer:
        """What `config.toml` holds."""
        layer: Layer = unstructure(
            {key: getattr(self, key) for key in attrs.fields_dict(LoopConfig)}
        )
        layer["wrappers"] = [wrapper.to_table() for wrapper in self.wrappers]
        layer["shapers"] = [shaper.to_table() for shaper in self.shapers or ()]
        singles = {"env": self.env, "learner": self.learner, "buffer": self.buffer}
        return layer | {key: choice.to_table() for key, choice in singles.items() if choice}
