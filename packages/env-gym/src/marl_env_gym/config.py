"""The settings of Gymnasium's and PettingZoo's tasks."""

from typing import Any, Literal

from attrs import frozen
from attrs.validators import ge, min_len

from marl_core import setting


@frozen(kw_only=True)
class TaskSettings:
    kwargs: dict[str, Any] = setting(
        {}, "Keyword arguments of the task, as env.kwargs.NAME.", known_as="env_kwargs"
    )
    wrappers: tuple[Any, ...] | None = setting(
        None,
        "Wrappers to apply in order: each is a name, or a table of `name` and its arguments.",
        known_as="wrapper_class env_wrapper",
    )
    keys: tuple[str, ...] | None = setting(
        None, "Parts of a Dict observation to keep; unset means all but text.", min_len(1)
    )
    flatten: bool | None = setting(
        None,
        "Give the whole observation as one vector, and each combination of choices as one action.",
    )
    metrics: tuple[str, ...] | None = setting(
        None,
        "Keys of `info` to log: each one's last value in an episode, with KEY/sum and KEY/mean.",
        known_as="info_keywords",
    )
    score: str | None = setting(
        None, "Metric that picks the best policy and ranks runs; unset means success or the return."
    )
    lower_is_better: bool | None = setting(None, "A lower `score` is the better one.")
    grouping: Literal["names", "one", "each"] | None = setting(
        None, "Group agents by their names (the default), all in one, or each alone."
    )
    groups: dict[str, Any] | None = setting(
        None, "Each group's agents by name, in place of `grouping`."
    )
    rebuild: bool = setting(
        False, "Make a new simulator for each episode, even if none seems needed."
    )


@frozen(kw_only=True)
class GymSettings(TaskSettings):
    """Settings of the environments `gym:`."""

    max_episode_steps: int | None = setting(
        None, "Time limit in steps, which replaces the task's own.", ge(1)
    )
