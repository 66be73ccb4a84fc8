"""Core's subcommands. Each is a thin call to the Python function of the same purpose."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import marl_core
from marl_core.cli import output
from marl_core.cli.options import Imports, Json, Overrides, print_json
from marl_core.config.merge import parse_overrides, parse_value
from marl_core.runtime.launch import is_first_rank
from marl_core.runtime.terminal import stdout

# Numbers arrive as text and are checked with the other settings: cyclopts would round 2.7.
Whole = Annotated[str | None, Parameter(metavar="N", allow_leading_hyphen=True)]


def list_(kind: str | None = None, /, *, json: Json = False) -> None:
    """Show what is installed.

    Args:
        kind: Only this kind, such as env, learner, encoder or preset.
    """
    listings = marl_core.list_components(kind)
    print_json(listings) if json else output.show_listings(listings)


def describe(name: str, /, *, kind: str | None = None, json: Json = False) -> None:
    """Show a component's settings, defaults and needs, and what it pairs with.

    Args:
        name: As `list` gives it, or a task such as gym:Pendulum-v1.
        kind: Needed only where two kinds other than a command share the name.
    """
    with _stray_output_aside():
        about = marl_core.describe(name, kind)
    print_json(about) if json else output.show_description(about)


def run(
    config: str | None = None,
    /,
    *,
    env: str | None = None,
    learner: str | None = None,
    shaper: list[str] | None = None,
    buffer: str | None = None,
    steps: Whole = None,
    seed: Whole = None,
    threads: Whole = None,
    workers: Whole = None,
    device: str | None = None,
    out: Path | None = None,
    init_from: str | None = None,
    checkpoint_every: Annotated[float | None, Parameter(metavar="SECONDS")] = None,
    overrides: Overrides = (),
    imports: Imports = (),
    json: Json = False,
) -> int:
    """Train a learner on an environment.

    Args:
        config: A preset's name or a TOML file. The options override it.
        env: An environment's name, or your own class as module:Class.
        learner: A learner's name, or your own class as module:Class.
        shaper: Replaces the environment's default shaper. Repeat it for a chain.
        buffer: Replaces the learner's default buffer.
        steps: Steps of single copies to train for.
        seed: Fixes everything random in training.
        threads: CPU threads; 1 by default.
        workers: Processes that step the environment's copies; 1 by default.
        device: cpu, cuda, cuda:1 and so on.
        out: A new folder; by default one under runs/.
        init_from: A run folder or policy to fine-tune.
        checkpoint_every: Time between saves; 60 by default.
        overrides: Any setting, such as learner.batch_size=128. Can be repeated.
    """
    return _train(
        lambda: marl_core.run(
            config,
            env=env,
            learner=learner,
            shapers=shaper,
            buffer=buffer,
            steps=_number(steps),
            seed=_number(seed),
            threads=_number(threads),
            workers=_number(workers),
            device=device,
            out=out,
            init_from=init_from,
            checkpoint_every=checkpoint_every,
            settings=parse_overrides(overrides),
            components=imports,
        ),
        json,
    )


def resume(
    folder: Path,
    /,
    *,
    steps: Whole = None,
    env: str | None = None,
    imports: Imports = (),
    json: Json = False,
) -> int:
    """Go on with a stopped run, or extend a finished one.

    Args:
        folder: The run's folder.
        steps: A new, larger total. Schedules keep their original length.
        env: The run's own environment again, where its name imports a module.
    """
    return _train(
        lambda: marl_core.resume(folder, steps=_number(steps), env=env, components=imports), json
    )


def evaluate(
    policy: str,
    /,
    *,
    env: str | None = None,
    like: str | None = None,
    episodes: Whole = None,
    seed: Whole = None,
    record: Path | None = None,
    sample: bool = False,
    play: Annotated[tuple[str, ...], Parameter(metavar="GROUP=POLICY", show_default=False)] = (),
    device: str = "cpu",
    overrides: Overrides = (),
    imports: Imports = (),
    json: Json = False,
) -> None:
    """Score a policy on episodes that no run has seen.

    Args:
        policy: A run folder (its latest policy), a policy file, or a name such as random.
        env: The environment to play; by default, the one that the policy was trained on.
        like: A run whose environment to play, with its settings, as when scoring a baseline.
        episodes: How many to play: by default 10, or each of a test set once.
        seed: Picks the episodes; 0 by default.
        record: A new folder for trajectories and an animation.
        sample: Draw actions as in training, in place of the likeliest.
        play: Let another policy play a group of agents, as in adversary=random. Can be repeated.
        device: Where a trained policy computes.
        overrides: A setting under env, eval, and learner or policy. Can be repeated.
    """
    with _stray_output_aside():
        evaluation = marl_core.evaluate(
            policy,
            env=env,
            like=like,
            episodes=_number(episodes),
            seed=_number(seed),
            record=record,
            sample=sample,
            play=_by_group(play),
            device=device,
            settings=parse_overrides(overrides),
            components=imports,
        )
    keys = (
        "episodes",
        "metrics",
        "standard_errors",
        "cut_off",
        "privileged",
        "inherited",
        "seeds",
        "per_episode",
    )
    if json:
        print_json({key: getattr(evaluation, key) for key in keys})
    else:
        output.show_evaluation(evaluation, record)


def check(
    *names: str, kind: str | None = None, overrides: Overrides = (), json: Json = False
) -> int:
    """Test components against the contracts. The exit status is 1 if any check fails.

    Args:
        names: Installed components, or your own classes as module:Class.
        kind: Needed only where a name or a class could be of two kinds.
        overrides: A setting of theirs, such as env.kwargs.g=1.6. Can be repeated.
    """
    if not names:
        raise marl_core.UsageError("Name a component to check. `marl-core list` shows them.")
    from marl_core import testing  # needs an extra

    findings = []
    with _stray_output_aside() if json else nullcontext():
        for finding in testing.findings(*names, kind=kind, settings=parse_overrides(overrides)):
            findings.append(finding.to_data())
            if not json:
                output.show_finding(findings[-1], findings[:-1])
    failed = sum(not finding["passed"] for finding in findings)
    print_json(findings) if json else stdout.out(
        f"{len(findings) - failed} passed, {failed} failed"
    )
    return 1 if failed else 0


def matrix(*, env: list[str] | None = None, overrides: Overrides = (), json: Json = False) -> None:
    """Show which environments and learners fit, and why the others don't.

    Args:
        env: Only this one, such as gym:Hopper-v5. Can be repeated.
        overrides: A setting of it, such as env.kwargs.N=4. Can be repeated.
    """
    with _stray_output_aside():
        pairs = marl_core.matrix(env or (), parse_overrides(overrides))
    print_json(pairs) if json else output.show_pairs(pairs)


def new(
    kind: str, name: str, /, *, out: Path | None = None, torch: bool = False, json: Json = False
) -> None:
    """Start a plugin: a small package that installs, passes `check` and trains.

    Args:
        kind: env, learner, encoder, buffer or shaper.
        name: What users will call it, such as my-maze.
        out: A new folder for the package; NAME by default.
        torch: Start a learner from torch and algo-common's parts, in place of plain NumPy.
    """
    folder = marl_core.new_plugin(kind, name, out, torch=torch)
    if json:
        print_json({"kind": kind, "name": name, "folder": folder})
    else:
        output.show_new_plugin(name, folder)


def _train(call: Callable[[], "marl_core.RunResult"], json: bool) -> int:
    # It imports NumPy, which `list` needn't wait for.
    from marl_core.storage.run_folder import summary_of

    try:
        with _stray_output_aside():
            result, status = call(), 0
    except marl_core.Interrupted as stop:
        result, status = stop.result, 128 + stop.signal_number
    if not is_first_rank():
        return status
    if json:
        print_json({"folder": str(result.folder), **summary_of(result)})
    else:
        output.show_result(result)
    return status


def _stray_output_aside() -> AbstractContextManager[object]:
    """What a simulator prints goes to standard error, which leaves the result on its own."""
    return redirect_stdout(sys.stderr)


def _by_group(assignments: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in assignments if "=" not in text]:
        raise marl_core.UsageError(
            f"--play takes GROUP=POLICY, such as adversary=random, not '{wrong[0]}'."
        )
    return dict(text.split("=", 1) for text in assignments)


def _number(text: str | None) -> Any:
    return None if text is None else parse_value(text)
