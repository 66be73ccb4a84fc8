"""`run` and `resume`."""

import itertools
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from attrs import frozen
from threadpoolctl import threadpool_limits

from marl_core.config.resolve import (
    extended,
    names_env,
    read_config,
    refuse_unasked_import,
    with_initial,
)
from marl_core.config.schema import RunConfig
from marl_core.contracts.errors import Stopped, UsageError, explaining_failures
from marl_core.contracts.plain_data import Layer, State
from marl_core.contracts.ranks import Ranks
from marl_core.contracts.results import RunResult
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.plugins.choice import renamed
from marl_core.plugins.fingerprints import source_digest
from marl_core.plugins.registry import Registry
from marl_core.plugins.user_classes import LOCAL
from marl_core.plugins.versions import versions_of
from marl_core.runtime.building import Parts, assemble
from marl_core.runtime.fitting import require_same_interface
from marl_core.runtime.joining import for_ranks, from_first_rank, join_ranks
from marl_core.runtime.loop import Callback, Loop
from marl_core.runtime.progress_bar import Progress
from marl_core.runtime.signals import deferred_signals
from marl_core.storage import run_folder
from marl_core.storage.files import writing
from marl_core.storage.locks import Claim, claimed
from marl_core.storage.policy_files import PolicyFile

log = logging.getLogger(__name__)


class Interrupted(Stopped):
    """Ctrl-C or SIGTERM stopped a run, which was saved first."""

    def __init__(self, result: RunResult, signal_number: int) -> None:
        message = f"saved at step {result.step:,} in {result.folder}; `resume` goes on"
        super().__init__(signal_number, message)
        self.result = result


@explaining_failures()
def run(
    config: str | Path | Mapping[str, Any] | None = None,
    *,
    env: str | Callable[..., Any] | None = None,
    learner: str | type | None = None,
    buffer: str | type | None = None,
    shapers: Sequence[str | type] | None = None,
    wrappers: Sequence[str | type] | None = None,
    steps: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    workers: int | None = None,
    device: str | None = None,
    init_from: str | Path | None = None,
    checkpoint_every: float | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    components: Iterable[Any] = (),
) -> RunResult:
    """Train in a new folder.

    `config` is a preset's name, a TOML file, or the same as a mapping. The named arguments
    override it, and `settings`, with dotted keys such as "learner.batch_size", override
    them. A component is a class, an installed name, or "module:Class". The environment may also be
    a Gymnasium or PettingZoo class, or a function that makes such a task.

    `callback` is given each line of metrics, and stops the run by returning False; `resume` can
    then go on. `components` are the classes or modules that a stored `config` or the `init_from`
    policy refers to, and classes or objects with hooks for this run.
    """
    registry, settings = Registry(components), settings or {}
    registry.trust([env, learner, buffer, shapers, wrappers, settings])
    layer = read_config(config, registry, env_named=env is not None or names_env(settings))
    layer, settings = registry.with_names(layer), registry.with_names(settings)
    stated_steps = layer.get("steps")
    for kind, component in {"env": env, "learner": learner, "buffer": buffer}.items():
        if component is not None:
            layer[kind] = renamed(registry, kind, layer.get(kind), registry.name_of(component))
    for key, chain in {"shapers": shapers, "wrappers": wrappers}.items():
        if chain is not None:
            chain = [chain] if isinstance(chain, str | type) else chain
            layer[key] = [{"name": registry.name_of(component)} for component in chain]
    given = {
        "steps": steps,
        "seed": seed,
        "threads": threads,
        "workers": workers,
        "device": device,
        "init_from": None if init_from is None else str(init_from),
        "checkpoint_every": checkpoint_every,
    }
    layer |= {key: value for key, value in given.items() if value is not None}
    layer, initial = with_initial(registry, layer, settings)
    if layer.get("steps") != stated_steps and "extended_from" not in settings:
        layer.pop("extended_from", None)  # a run of another length has schedules of its own

    resolved = RunConfig.resolve(registry, layer)
    with ExitStack() as scope, TorchGenerator(resolved.seed):
        ranks = join_ranks(registry, scope)
        resolved = for_ranks(registry, resolved, ranks.count, new=True)
        if out is not None:
            from_first_rank(ranks, lambda: run_folder.require_unused(Path(out)))
        parts = _assembled(registry, resolved, initial, scope, ranks)
        _limit_threads(resolved, scope)
        loop, claim = Loop(registry, parts), None
        if ranks.rank == 0:
            claim = scope.enter_context(
                claimed(_new_folder(resolved) if out is None else Path(out))
            )
            run_folder.require_unused(claim.path)
        return _run_until_stopped(loop, claim, progress, callback)


@frozen
class Plan:
    """A run's resolved configuration, with digests of the files and code that it depends on."""

    config: Layer  # what `config.toml` would hold
    file_digests: list[int]  # of what the environments read, where they give a `file_digest`
    imports: list[str]  # the user's own modules that it names
    source_digest: int  # of the user's own classes; 0 if there are none


@explaining_failures()
def plan(config: str | Path | Mapping[str, Any], components: Iterable[Any] = ()) -> Plan:
    """What `run(config)` would start, or the error that it would raise."""
    registry = Registry(components)
    layer, initial = with_initial(registry, registry.with_names(read_config(config, registry)), {})
    with ExitStack() as scope:
        parts = _assembled(registry, RunConfig.resolve(registry, layer), initial, scope)
        layer = parts.config.to_layer()
        own = (choice.cls for choice in parts.config.choices if not choice.component.package)
        digest = source_digest(own) ^ getattr(parts.bare_env, "source_digest", 0)
        return Plan(layer, parts.file_digests, registry.modules_in(layer), digest)


@explaining_failures()
def resume(
    path: str | Path,
    *,
    steps: int | None = None,
    env: str | Callable[..., Any] | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    components: Iterable[Any] = (),
) -> RunResult:
    """Go on from a run's checkpoint, exactly as if it had never stopped.

    `steps` is a new, larger total. `env` confirms a stored environment that imports a
    module. `components` are the classes that the run was given directly, or the names of the
    user's own modules that it may import. `callback` is as for `run`.
    """
    path, registry = Path(path), Registry(components)
    claim = None

    def claim_and_read() -> State:
        nonlocal claim
        if not (path / run_folder.CHECKPOINT).exists():
            run_folder.read_summary(path)
        claim = scope.enter_context(claimed(path))
        return run_folder.read_checkpoint(path, registry)

    with ExitStack() as scope, TorchGenerator(seed=0):
        ranks = join_ranks(registry, scope)
        checkpoint = from_first_rank(ranks, claim_and_read)
        _require_plugins(registry, checkpoint)
        registry.require_trusted(checkpoint["config"])
        stored_env = checkpoint["config"]["env"]["name"]
        if env is None:
            refuse_unasked_import(registry, stored_env)
        elif registry.name_of(env) != stored_env:
            raise UsageError(
                f"This run trains on '{stored_env}'. To carry its policy to another "
                "environment, use `marl-core run --init-from`."
            )
        config = RunConfig.resolve(registry, extended(checkpoint["config"], steps))
        config = for_ranks(registry, config, ranks.count, new=False)
        _warn_of_other_versions(checkpoint["versions"], config)
        parts = assemble(registry, config, scope, ranks)
        _limit_threads(config, scope)
        loop = Loop(registry, parts, checkpoint)
        del checkpoint  # it holds a second copy of the buffer
        return _run_until_stopped(loop, claim, progress, callback)


def _assembled(
    registry: Registry,
    config: RunConfig,
    initial: PolicyFile | None,
    scope: ExitStack,
    ranks: Ranks | None = None,
) -> Parts:
    parts = assemble(registry, config, scope, ranks)
    if initial:
        require_same_interface(initial.env_spec, parts.env.spec, f"'{config.env.name}'")
        parts.learner.adopt(initial.build(registry, config.device))
    return parts


def _limit_threads(config: RunConfig, scope: ExitStack) -> None:
    """NumPy and SciPy would take every core, and their sums would depend on how many there are.

    It comes after the components are built, because it reaches only the libraries that are loaded.
    """
    scope.enter_context(threadpool_limits(config.threads, "blas"))


def _require_plugins(registry: Registry, checkpoint: State) -> None:
    """A package is not needed if the run's components have moved to others."""
    working, stored = {c.package for c in registry.components}, checkpoint["plugins"]
    missing = [f"{name} {version}" for name, version in stored.items() if name not in working]
    if missing and not all(
        name.startswith(LOCAL)
        or registry.modules_in(name)
        or any(c.serves(name) for c in registry.components)
        for name in _component_names(checkpoint["config"])
    ):
        raise UsageError(
            f"This run needs {' and '.join(missing)}, which is not installed or was left out. "
            "Install it, and resume again; nothing was changed."
        )


def _component_names(table: Layer) -> Iterator[str]:
    for key, value in table.items():
        if key == "name":
            yield value
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, dict) and key != "kwargs":
                yield from _component_names(inner)


def _warn_of_other_versions(stored: Mapping[str, str], config: RunConfig) -> None:
    current = versions_of(choice.component.package for choice in config.choices)
    if changes := [
        f"{name} {version} is now {current[name]}"
        for name, version in stored.items()
        if current.get(name, version) != version
    ]:
        log.warning("Results may differ from an unbroken run's: %s.", ", ".join(changes))


def _new_folder(config: RunConfig) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", f"{config.learner.name}-{config.env.name}-seed{config.seed}")
    for attempt in itertools.count(1):
        path = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        with writing(path), suppress(FileExistsError):
            path.mkdir(parents=True)
            break
    return path


def _run_until_stopped(
    loop: Loop, claim: Claim | None, progress: bool, callback: Callback | None
) -> RunResult:
    with deferred_signals() as request:
        if claim is None:
            result = loop.follow(request.should_stop)
        else:
            result = loop.run(claim, request.should_stop, Progress(progress), callback)
    if result.status == "finished" and not result.learned:
        log.warning("%s", result.notices[0])
    if request.received:
        raise Interrupted(result, request.received[0])
    return result
