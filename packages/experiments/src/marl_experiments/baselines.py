"""A run's policy beside its environment's baselines, on the same unseen episodes."""

from contextlib import suppress
from typing import NamedTuple

from marl_core import EnvSpec, Evaluation, UsageError
from marl_experiments.runs import Run, Trusted

_MOST_EPISODES = 20


class Standing(NamedTuple):
    label: str
    evaluation: Evaluation


def standings(run: Run, trusted: Trusted) -> list[Standing]:
    """The run's policy comes first. There are none if its environment can't be built here."""
    specs = list[EnvSpec]()
    play = trusted.evaluator(
        run,
        episodes=min(run.settings["eval.episodes"], _MOST_EPISODES),
        settings={key: run.settings[key] for key in ("eval.copies", "eval.max_steps")},
    )
    try:
        found = [Standing("this policy", play(run.folder, watch=lambda e: specs.append(e.spec)))]
    except UsageError:
        return []
    # Between rivals, a baseline on every side says nothing of either.
    for baseline in () if specs[0].groups else specs[0].baselines:
        with suppress(UsageError):  # it doesn't fit these settings or wrappers
            found.append(Standing(baseline, play(baseline, like=run.folder)))
    return found
