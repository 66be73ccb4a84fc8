"""`evaluate`: score a saved policy or a heuristic on held-out episodes."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

from attrs import evolve

from marl_core.config.inheritance import inheritable, stated_env, unusual
from marl_core.config.merge import overridden
from marl_core.config.resolve import refuse_unasked_import
from marl_core.config.schema import EvalConfig
from marl_core.contracts.errors import UsageError, explaining_failures
from marl_core.contracts.optional import sampling
from marl_core.contracts.plain_data import Layer
from marl_core.contracts.protocols import Env, Policy
from marl_core.contracts.records import Context
from marl_core.contracts.seeds import HELD_OUT, episode_seeds
from marl_core.plugins.choice import Choice, resolve_list
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import structure
from marl_core.runtime import notices
from marl_core.runtime.building import Form, build_env, build_on, closing, is_privileged
from marl_core.runtime.episodes import Evaluation, play_episodes
from marl_core.runtime.fitting import require_fit, require_same_interface
from marl_core.runtime.match import Match
from marl_core.runtime.recording import Recorder, require_empty
from marl_core.storage import run_folder
from marl_core.storage.policy_files import PolicyFile, find_policy_file, require_policy_file

log = logging.getLogger(__name__)


@explaining_failures()
def evaluate(
    policy: str | Path | type,
    *,
    env: str | Callable[..., Any] | None = None,
    like: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    record: str | Path | None = None,
    sample: bool = False,
    play: Mapping[str, str | Path | type] | None = None,
    watch: Callable[[Env], None] = lambda env: None,
    device: str = "cpu",
    components: Iterable[Any] = (),
) -> Evaluation:
    """Play a run's latest policy, a policy file, or a policy by name.

    Args:
        policy: A run folder, a policy file, an installed policy's name, or a class.
        env: By default, the environment that the policy was trained on.
        like: A run folder or trained policy whose environment to play on, with its settings and
            wrappers. This scores a baseline on a run's own task.
        settings: Dotted keys under `env`, `eval`, and `learner` or, for a heuristic, `policy`.
        episodes: How many to play: by default 10, or each of a test set once.
        seed: Picks the episodes. None of them is ever used in a run.
        record: A new folder for trajectories and an animation.
        sample: Trained policies draw their actions as in training, in place of the likeliest.
        play: Other policies, by the group of agents that each plays.
        watch: Is shown the environment after each reset and step.
        device: Where a trained policy computes.
        components: Classes that the run was given directly, or own modules that it may import.
    """
    registry = Registry(components)
    registry.trust(settings)
    settings = registry.with_names(settings)
    source = policy if isinstance(policy, Path) else registry.name_of(policy)
    file = find_policy_file(registry, source)
    layer: Layer = {"learner": file.learner} if file else {"policy": {"name": source}}
    origin = file if like is None else require_policy_file(registry, like)
    if origin:
        layer |= {"env": origin.evaluated_env, "wrappers": origin.wrappers}
    if env is not None:
        name = registry.name_of(env)
        if not origin or name != origin.env["name"]:
            layer["env"] = {"name": name}
    elif origin:
        refuse_unasked_import(registry, origin.env["name"])
    inherited, stated = {}, stated_env({}, settings or {})
    if origin and layer["env"]["name"] == origin.env["name"]:
        layer["env"] = inheritable(registry, origin.env["name"], layer["env"], stated)
        inherited = unusual(registry, layer["env"])
    sections = {"env", "eval", *layer}
    given = {"eval.episodes": episodes, "eval.seed": seed}
    layer = overridden(
        layer, {**(settings or {}), **{k: v for k, v in given.items() if v is not None}}
    )
    registry.require_trusted(layer)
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
    rivals = {
        group: _player(registry, own if isinstance(own, Path) else registry.name_of(own))
        for group, own in (play or {}).items()
    }
    player = (
        evolve(file, learner=layer["learner"])
        if file
        else Choice.resolve(registry, "policy", layer["policy"])
    )
    forms = [Form.of(p.env_spec) for p in (player, *rivals.values()) if isinstance(p, PolicyFile)]
    form = (
        forms[0]
        if forms
        else Form.taken_by(*(p for p in (player, *rivals.values()) if isinstance(p, Choice)))
    )
    world = build_env(registry, env_choice, wrappers, copies, form)
    seeds = episode_seeds(options.seed, options.episodes, HELD_OUT)
    if count := getattr(world, "episode_count", None):
        asked = options.episodes if "episodes" in layer.get("eval", {}) else count
        seeds = list(range(min(count, asked)))  # a test set's episodes are its first seeds
        if len(seeds) < copies:
            with closing(world):
                copies = len(seeds)
            world = build_env(registry, env_choice, wrappers, copies, form)
    privileged = any(isinstance(p, Choice) and is_privileged(p) for p in (player, *rivals.values()))
    with closing(world), ExitStack() as scope:
        if origin and env is None and not stated:
            _say_if_files_changed(Path(like or source), world)
        context = Context(
            spec=world.spec, copies=copies, seed=options.seed, device=device, scope=scope
        )

        def built(own: PolicyFile | Choice) -> Policy:
            if isinstance(own, PolicyFile):
                require_same_interface(own.env_spec, world.spec, f"'{env_choice.name}'")
                trained = own.build(registry, device, scope)
                return sampling(trained) if sample else trained
            require_fit(registry, own, env_choice.name, world)
            return cast("Policy", build_on(own, context, world))

        actor = built(player)
        if rivals:
            actor = Match(world.spec, actor, {group: built(own) for group, own in rivals.items()})
        evaluation = play_episodes(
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


def _player(registry: Registry, source: str | Path) -> PolicyFile | Choice:
    return find_policy_file(registry, source) or Choice.resolve(
        registry, "policy", {"name": source}
    )


def _say_if_files_changed(source: Path, env: Env) -> None:
    run = source if source.is_dir() else source.parent
    if not (source.exists() and (run / run_folder.SUMMARY).exists()):
        return
    if run_folder.read_summary(run).file_digests[1] not in (None, getattr(env, "file_digest", 0)):
        log.warning(
            "The files that the environment reads have changed since this run was made, "
            "so this score is for another task than the run's own."
        )
