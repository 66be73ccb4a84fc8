"""What a reader of a comparison must know about the runs in it."""

from collections.abc import Iterator, Sequence

from marl_experiments.keys import text
from marl_experiments.runs import Run

_MOST_NAMED = 5


def cut_off(run: Run) -> int:
    """How many episodes of its last evaluation were stopped at `eval.max_steps`."""
    return int(run.data.metrics[-1].get("eval/cut_off", 0))


def _has_unasked_groups(run: Run) -> bool:
    asked = any(key.startswith(("env.grouping", "env.groups")) for key in run.settings)
    return not asked and any(name.startswith("return/") for name in run.data.result.evaluation)


def of_runs(runs: Sequence[Run]) -> Iterator[str]:
    if some := [run for run in runs if cut_off(run)]:
        yield (
            f"{sum(map(cut_off, some)):,} evaluation episodes were cut off at eval.max_steps, "
            f"and scored as they stood, in {_names(some)}."
        )
    if some := [run for run in runs if run.data.result.learned is False]:
        yield f"No update was made, and so nothing was learned, in {_names(some)}."
    if some := [run for run in runs if not run.data.result.exact]:
        yield f"Episodes were restarted on resuming, so these are not exact: {_names(some)}."
    if some := [run for run in runs if _has_unasked_groups(run)]:
        yield (
            f"The agents formed groups, each learning from its own rewards, in {_names(some)}. "
            "To train them as one team, set env.grouping=one."
        )
    if len({run.settings.get("eval.seed") for run in runs}) > 1:
        yield "The runs differ in eval.seed, so they were scored on different episodes."
    reading_files = {run.data.result.env for run in runs if any(run.data.result.file_digests)}
    unknown = [
        r for r in runs if r.data.result.env in reading_files and None in r.data.result.file_digests
    ]
    if unknown:
        yield f"It is not recorded which files the environment read in {_names(unknown)}."
    versions = {pair for run in runs for pair in run.data.result.versions.items()}
    names = sorted(name for name, _ in versions)
    if mixed := sorted({name for name in names if names.count(name) > 1}):
        yield f"The runs used different versions of {', '.join(mixed)}."


def _names(runs: Sequence[Run]) -> str:
    more = len(runs) - _MOST_NAMED
    named = "; ".join(text(run.name) for run in runs[:_MOST_NAMED])
    return f"{named}; and {more:,} more" if more > 0 else named
