"""Sorting a team's agents into groups, which may be rivals."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from marl_core import UsageError
from marl_core.toolkit import suggestion
from marl_env_gym.config import TaskSettings

_NUMBERS = re.compile(r"[_-]?\d+")
_MOST_LONE_GROUPS = 4


def groups_of(agents: Sequence[str], settings: TaskSettings) -> dict[str, tuple[int, ...]]:
    """Each group's places among the agents. One group alone counts as none."""
    if settings.groups is not None:
        names = _given(agents, settings.groups)
    elif settings.grouping == "each":
        names = list(agents)
    else:
        stems = [_NUMBERS.sub("", agent).strip("_-") for agent in agents]
        # Many agents that all differ are more likely named places or people than so many sides.
        named = all(stems) and not len(set(stems)) == len(stems) > _MOST_LONE_GROUPS
        names = stems if named and settings.grouping != "one" else []
    groups = {name: tuple(i for i, own in enumerate(names) if own == name) for name in names}
    return groups if len(groups) > 1 else {}


def _given(agents: Sequence[str], groups: Mapping[str, Any]) -> list[str]:
    """Each agent's group."""
    members: dict[str, str] = {}
    for group, listed in groups.items():
        for agent in map(str, listed if isinstance(listed, list) else [listed]):
            if agent not in agents:
                raise UsageError(f"The task has no agent '{agent}'. {suggestion(agent, agents)}")
            if members.setdefault(agent, group) != group:
                raise UsageError(f"In env.groups, '{agent}' is in two groups.")
    if missing := [agent for agent in agents if agent not in members]:
        raise UsageError(f"env.groups must place every agent, and leaves out {', '.join(missing)}.")
    return [members[agent] for agent in agents]
