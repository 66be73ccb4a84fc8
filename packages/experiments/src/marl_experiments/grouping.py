"""Sorting runs into tasks, whose scores are comparable, and methods, which are compared."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from marl_core import UsageError
from marl_core.toolkit import suggestion
from marl_experiments.keys import Flat, differing, identity
from marl_experiments.labels import differing_within, labels_of
from marl_experiments.runs import Run

_IMMATERIAL = {
    "seed",
    "checkpoint_every",
    "log_every",
    "eval.every",
    "eval.copies",
    "eval.seed",
    "workers",
}
_FORMS = ("env.flatten", "env.grouping")  # how a task is put to a learner is part of the method


@frozen(kw_only=True)
class Group:
    """The seeds of one method on one task."""

    task: str
    label: str
    settings: Flat  # those in which it differs from another group
    runs: list[Run]


def group_runs(
    runs: Sequence[Run], same_task: Collection[str] = (), ignore: Collection[str] = ()
) -> tuple[list[Group], list[Run]]:
    """The groups; and the runs that only repeat another, and would count its luck twice."""
    _check_keys(runs, same_task, ignore)
    members: dict[str, list[Run]] = defaultdict(list)
    tasks, methods, firsts, repeats = {}, {}, dict[str, Run](), []
    for run in _with_versions_where_rerun(_with_files_where_they_differ(runs)):
        task, method = _split(run.settings, same_task, ignore)
        key = identity([task, method])
        if (first := firsts.setdefault(identity([key, run.settings["seed"]]), run)) is run:
            members[key].append(run)
            tasks[key], methods[key] = task, method
        else:
            same = first.data.result.evaluation == run.data.result.evaluation
            result = "and its result" if same else "but another result"
            reason = f"It has the method and seed of {first.name}, {result}."
            repeats.append(evolve(run, status="repeated", reason=reason))

    task_labels = labels_of(tasks, dict.fromkeys(tasks), "env.name")
    varying = differing(tasks[key] | methods[key] for key in members)
    # A setting that only follows the task, such as its length of training, makes no new method.
    chosen = {"learner.name"}.union(*differing_within(methods, task_labels).values())
    chosen_parts = {key: {k: v for k, v in m.items() if k in chosen} for key, m in methods.items()}
    variants = {key: _variant(group) for key, group in members.items()}
    defaults = {key: group[0].data.result.left_to_defaults or () for key, group in members.items()}
    labels = labels_of(chosen_parts, variants, "learner.name", defaults)
    groups = [
        Group(
            task=task_labels[key],
            label=labels[key],
            settings={k: v for k, v in (tasks[key] | methods[key]).items() if k in varying},
            runs=sorted(group, key=lambda run: run.settings["seed"]),
        )
        for key, group in members.items()
    ]
    return groups, repeats


def _with_files_where_they_differ(runs: Sequence[Run]) -> Sequence[Run]:
    """Where equal settings led to different files, a digest of those becomes a setting.

    The evaluation's files set a task apart. Any others that it trained on set a method apart.
    """
    trained = [identity(_under("env.", run.settings)) for run in runs]
    evaluated = [identity(_evaluated_env(run.settings)) for run in runs]
    found: dict[tuple[int, str], set[int]] = defaultdict(set)
    for run, *envs in zip(runs, trained, evaluated, strict=True):
        for side, digest in enumerate(run.data.result.file_digests):
            found[side, envs[side]] |= set() if digest is None else {digest}

    def marked(run: Run, *envs: str) -> Run:
        digests = ["unknown" if d is None else f"{d:08x}" for d in run.data.result.file_digests]
        marks = {}
        if len(found[1, envs[1]]) > 1:
            marks["env.file_digest"] = digests[1]
        if len(found[0, envs[0]]) > 1 and envs[0] != envs[1]:
            marks["training_file_digest"] = digests[0]
        return evolve(run, settings=run.settings | marks)

    return list(map(marked, runs, trained, evaluated))


def _under(prefix: str, settings: Flat) -> Flat:
    return {k.removeprefix("eval."): v for k, v in settings.items() if k.startswith(prefix)}


def _evaluated_env(settings: Flat) -> Flat:
    return _under("env.", settings) | _under("eval.env.", settings)


def _with_versions_where_rerun(runs: Sequence[Run]) -> Sequence[Run]:
    """Once a run has been made again under other versions, those are what is being compared."""
    seen: dict[str, dict[str, str]] = {}
    versions = [run.data.result.versions for run in runs]
    if all(
        seen.setdefault(identity(r.settings), v) == v for r, v in zip(runs, versions, strict=True)
    ):
        return runs
    return [evolve(r, settings=r.settings | v) for r, v in zip(runs, versions, strict=True)]


def _split(
    settings: Flat, same_task: Collection[str], ignore: Collection[str]
) -> tuple[Flat, Flat]:
    """The task is the environment as it is evaluated. One trained on otherwise is a method's."""
    changed = _under("eval.env.", settings)
    task = {
        key: value
        for key, value in _evaluated_env(settings).items()
        if key not in {*same_task, *_FORMS}
    }
    method = {
        key: value
        for key, value in settings.items()
        if key not in _IMMATERIAL
        and key not in ignore
        and (key in changed or key.removeprefix("eval.") not in task)
    }
    return task, method


def _check_keys(runs: Sequence[Run], same_task: Collection[str], ignore: Collection[str]) -> None:
    known = {key.replace("eval.env.", "env.") for run in runs for key in run.settings}
    of_env = {key for key in known if key.startswith("env.")}
    for option, keys, allowed in (
        ("same-task", same_task, of_env - {"env.name"}),
        ("ignore", ignore, known - of_env),
    ):
        for key in keys:
            if key not in allowed:
                hint = (
                    "Different tasks aren't pooled." if key in of_env else suggestion(key, allowed)
                )
                raise UsageError(f"--{option} can't take '{key}'. {hint}")


def _variant(runs: list[Run]) -> str | None:
    names = {run.variant for run in runs}
    return names.pop() if len(names) == 1 else None
