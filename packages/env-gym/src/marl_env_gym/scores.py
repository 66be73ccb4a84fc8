"""What the user chose to log and to count, and who counts as a rival."""

import logging
from functools import cache

from attrs import evolve

from marl_core import EnvSpec, UsageError
from marl_core.toolkit import metric_names, suggestion
from marl_env_gym.config import TaskSettings
from marl_env_gym.groups import groups_of
from marl_env_gym.probe import SUCCESS_METRICS, Traits
from marl_env_gym.simulator import info_metrics

log = logging.getLogger(__name__)


def chosen_spec(name: str, traits: Traits, settings: TaskSettings) -> EnvSpec:
    """With the user's metrics and score, and with rivals apart."""
    spec, own = traits.spec, info_metrics(settings.metrics or ())
    if traits.cancels and not (spec.groups or settings.grouping or settings.groups):
        say_once(
            f"The rewards of '{name}' have a constant sum, so each agent is a group of its own. "
            "See env.groups."
        )
        spec = evolve(spec, groups=groups_of(spec.agent_names, evolve(settings, grouping="each")))
    elif spec.groups and not (settings.grouping or settings.groups):
        say_once(
            f"The agents of '{name}' form the groups {', '.join(spec.groups)}, and each learns "
            "from its own rewards. If they should share them, set env.grouping=one."
        )
    if settings.groups and not spec.agent_names:
        raise UsageError(f"'{name}' has a single agent, so it has no groups.")
    if taken := {*own} & {*metric_names(spec), *SUCCESS_METRICS}:
        raise UsageError(
            f"The metric '{min(taken)}' is logged already. Leave it out of env.metrics."
        )
    spec = evolve(spec, metrics=(*spec.metrics, *own))
    if settings.score in spec.optional_metrics:
        spec = evolve(spec, metrics=(*spec.metrics, *spec.optional_metrics), optional_metrics=())
    score = settings.score or spec.score
    if score not in (known := metric_names(spec)):
        raise UsageError(
            f"There is no metric '{score}' to be the score. {suggestion(score, known)} "
            "A key of `info` must also be in env.metrics."
        )
    forms = next(
        (one for key in settings.metrics or () if score in (one := info_metrics([key]))), (score,)
    )
    return evolve(spec, score=score, lower_is_better=forms * bool(settings.lower_is_better))


@cache  # a run builds the task twice, for training and for evaluation
def say_once(notice: str) -> None:
    log.warning("%s", notice)
