"""`evaluate`: score a saved policy or a heuristic on held-out episodes."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attrs import evolve

from marl_core.config.inheritance import inheritable, stated_env, unusual
from marl_core.config.merge import merged, overridden
from marl_core.config.resolve import refuse_unasked_import
from marl_core.config.schema import EvalConfig
from marl_core.contracts.errors import UsageError, explaining_failures
from marl_core.contracts.plain_data import Layer
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Context
from marl_core.contracts.seeds import HELD_OUT, episode_seeds
from marl_core.plugins.choice import Choice, resolve_list
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import structure
from marl_core.runtime import notices
from marl_core.runtime.building import (
    build_env,
    closing,
    image_blind,
    require_fit,
    require_same_interface,
)
from marl_core.runtime.episodes import Evaluation, play
from marl_core.runtime.recording import Recorder, require_empty
from marl_core.storage import run_folder
from marl_core.storage.policy_files import find_policy_file

log = logging.getLogger(__name__)


@explaining_failures()
def evaluate(
    policy: str | Path | type,
    *,
    env: str | type | None = None,
    settings: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    record: str | Path | None = None,
    watch: Callable[[Env], None] = lambda env: None,
    device: str = "cpu",
    components: Iterable[type | str] = (),
) -> Evaluation:
    """Play a run's latest policy, a policy file, or a policy by name.

    Args:
        policy: A run folder, a policy file, an installed policy's name, or a class.
        env: By default, the environment that the policy was trained on.
        settings: Dotted keys under `env`, `eval`, and `learner` or, for a heuristic, `policy`.
        episodes: How many to play: by default 10, or each of a test set once.
        seed: Picks the episodes. None of them is ever used in a run.
        record: A new folder for trajectories and an animation.
        watch: Is shown the environment after each reset and step.
        device: Where a trained policy computes.
        components: Classes that the run was given directly, or own modules that it may import.
    """
    registry = Registry(components)
    registry.trust(settings)
    source = policy if isinstance(policy, Path) else registry.name_of(policy)
    file = find_policy_file(registry, source)
    layer: Layer = {"policy": {"name": source}}
    if file:
        layer = {
            "env": merged(file.env, file.eval_env),
            "wrappers": file.wrappers,
            "learner": file.learner,
        }
    if env is not None:
        name = registry.name_of(env)
        if not file or name != file.env["name"]:
            layer["env"] = {"name": name}
    elif file:
        refuse_unasked_import(registry, file.env["name"])
    inherited, stated = {}, stated_env({}, settings or {})
    if file and layer["env"]["name"] == file.env["name"]:
        layer["env"] = inheritable(registry, file.env["name"], layer["env"], stated)
        inherited = unusual(registry, layer["env"])
    sections = {"env", "eval", *layer}
    given = {"eval.episodes": episodes, "eval.seed": seed}
    layer = overridden(
        layer, {**(settings or {}), **{k: v for k, v in given.items() if v is not None}}
    )
    if unknown := layer.keys() - sections:
        raise UsageError(
            f"'{min(unknown)}' can't be set in this evaluation. "
            f"Settings go under: {', '.join(sorted(sections))}."
        )
    options = structure(EvalConfig, layer.get("eval", {}), "eval")
    if options.env:
        raise UsageError("In an evaluation, write env.KEY in place of eval.env.KEY.")
    if record is not None:
        require_empty(Path(record))

    env_choice = Choice.resolve(registry, "env", layer.get("env"))
    wrappers = resolve_list(registry, "wrapper", layer.get("wrappers", []))
    copies = min(options.copies, options.episodes)
    heuristic = None if file else Choice.resolve(registry, "policy", layer["policy"])
    flat = bool(image_blind(heuristic) if heuristic else file and not file.env_spec.images)
    world = build_env(registry, env_choice, wrappers, copies, flat=flat)
    seeds = episode_seeds(options.seed, options.episodes, HELD_OUT)
    if count := getattr(world, "episode_count", None):
        asked = options.episodes if "episodes" in layer.get("eval", {}) else count
        seeds = list(range(min(count, asked)))  # a test set's episodes are its first seeds
        if len(seeds) < copies:
            with closing(world):
                copies = len(seeds)
            world = build_env(registry, env_choice, wrappers, copies, flat=flat)
    privileged = False
    with closing(world), ExitStack() as scope:
        if file:
            if env is None and not stated:
                _say_if_files_changed(Path(source), world)
            require_same_interface(file.env_spec, world.spec, f"'{env_choice.name}'")
            actor = evolve(file, learner=layer["learner"]).build(registry, device, scope)
        else:
            assert heuristic
            require_fit(registry, heuristic, env_choice.name, world)
            privileged = getattr(heuristic.cls, "privileged", False)
            context = Context(
                spec=world.spec, copies=copies, seed=options.seed, device=device, scope=scope
            )
            actor = heuristic.build(context, world) if privileged else heuristic.build(context)
        evaluation = play(
            world,
            actor,
            seeds,
            copies=copies,
            max_steps=options.max_steps,
            env_label=env_choice.label,
            recorder=None if record is None else Recorder(Path(record), world),
            watch=watch,
        )
    if evaluation.cut_off:
        log.warning("%s", notices.cut_off(evaluation.cut_off, evaluation.episodes))
    return evolve(evaluation, privileged=privileged, inherited=inherited)


def _say_if_files_changed(source: Path, env: Env) -> None:
    run = source if source.is_dir() else source.parent
    if not (source.exists() and (run / run_folder.SUMMARY).exists()):
        return
    if run_folder.read_summary(run).file_digests[1] not in (None, getattr(env, "file_digest", 0)):
        log.warning(
            "The files that the environment reads have changed since this run was made, "
            "so this score is for another task than the run's own."
        )
