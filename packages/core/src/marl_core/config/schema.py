"""A run's configuration, checked and with every default filled in."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import attrs
from attrs import field, frozen
from attrs.validators import ge, le

from marl_core.config.merge import merged
from marl_core.contracts.errors import UsageError, suggestion
from marl_core.contracts.records import Layer
from marl_core.plugins.choice import Choice, renamed, resolve_list
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import setting, structure, unstructure

MAX_COPIES = 65_536
MAX_EPISODES = 1_000_000


@frozen(kw_only=True)
class EvalConfig:
    every: int = setting(5_000, "Steps between evaluations.", ge(1))
    episodes: int = setting(10, "Episodes in each.", ge(1), le(MAX_EPISODES))
    seed: int = setting(0, "Picks the episodes, whatever the run's own seed.", ge(0))
    copies: int = setting(10, "Episodes played at once.", ge(1), le(MAX_COPIES))
    max_steps: int = setting(10_000, "Cuts off episodes that have no horizon.", ge(1))
    env: dict[str, Any] = setting({}, "Settings of the environment that differ in evaluation.")


@frozen(kw_only=True)
class LoopConfig:
    steps: int = setting(100_000, "Steps of single copies to train for.", ge(1))
    seed: int = setting(0, "Fixes everything random in training.", ge(0))
    copies: int = setting(1, "Copies of the environment.", ge(1), le(MAX_COPIES))
    threads: int = setting(1, "CPU threads.", ge(1), le(1024))
    device: str = setting("cpu", "Where the learner computes.")
    log_every: int = setting(1_000, "Steps between lines of metrics.", ge(1))
    checkpoint_every: float = setting(60.0, "Seconds between saves.", ge(0))
    init_from: str | None = setting(None, "A run folder or policy to start from.")
    extended_from: tuple[int, ...] = setting((), "Earlier values of `steps`, set by `resume`.")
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
    env: Choice
    wrappers: tuple[Choice, ...]
    shapers: tuple[Choice, ...] | None  # None until the environment has named its default
    learner: Choice
    buffer: Choice | None

    @classmethod
    def resolve(cls, registry: Registry, layer: Layer) -> "RunConfig":
        """From plain data, laid over the learner's `defaults`."""
        unknown = [key for key in layer if key not in attrs.fields_dict(cls)]
        if unknown and not {"env", "learner"} <= layer.keys():
            raise _unknown_key(unknown[0])
        env = Choice.resolve(registry, "env", layer.get("env"))
        learner = Choice.resolve(registry, "learner", layer.get("learner"))
        if unknown:
            raise _unknown_key(unknown[0], env=type(env.settings), learner=type(learner.settings))
        defaults, buffer = dict(getattr(learner.cls, "defaults", {})), layer.get("buffer")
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

    def to_layer(self) -> Layer:
        """What `config.toml` holds."""
        layer: Layer = unstructure(
            {key: getattr(self, key) for key in attrs.fields_dict(LoopConfig)}
        )
        layer["wrappers"] = [wrapper.to_table() for wrapper in self.wrappers]
        layer["shapers"] = [shaper.to_table() for shaper in self.shapers or ()]
        singles = {"env": self.env, "learner": self.learner, "buffer": self.buffer}
        return layer | {key: choice.to_table() for key, choice in singles.items() if choice}


def _unknown_key(key: str, **sections: type) -> UsageError:
    """The key may be a typing error, or a right name that lacks its table."""
    tables = [
        name
        for name, cls in {**sections, "eval": EvalConfig}.items()
        if key in attrs.fields_dict(cls)
    ]
    hint = suggestion(key, [f"{name}.{key}" for name in tables] or attrs.fields_dict(RunConfig))
    return UsageError(f"There is no setting '{key}'. {hint}")
