"""A fixed team's steps as named arrays, each [steps, ...], which is how buffers store them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from marl_core.contracts.records import Array, EnvSpec, Observation, Transition
from marl_core.contracts.tables import team_table


def to_columns(spec: EnvSpec, transition: Transition) -> dict[str, Array]:
    """Return each running copy's step as named arrays, [steps, ...], for a buffer to store.

    An observation's columns begin with "now/", and the next one's with "next/".
    """

    def by_copy(rows: Array) -> Array:
        return rows.reshape(len(transition.terminated), spec.team or 1, *rows.shape[1:])

    columns = {
        "action": by_copy(transition.action),
        "reward": by_copy(transition.reward.astype(np.float32)),
        "terminated": transition.terminated,
        "truncated": transition.truncated,
        **{f"extra/{name}": by_copy(data) for name, data in transition.extras.items()},
    }
    for when, table in (("now", transition.observation), ("next", transition.next_observation)):
        columns[f"{when}/features"] = by_copy(table.features)
        columns[f"{when}/active"] = by_copy(table.active)
        columns |= {f"{when}/shared/{name}": data for name, data in table.shared.items()}
        columns |= {f"{when}/image/{name}": by_copy(x) for name, x in table.images.items()}
        if table.mask is not None:
            mask = np.zeros((len(table.mask), sum(spec.choice_counts)), bool)
            mask[:, : table.mask.shape[1]] = table.mask
            columns[f"{when}/mask"] = by_copy(mask)
    running = transition.observation.running
    return columns if running.all() else {name: data[running] for name, data in columns.items()}


def from_columns(columns: Mapping[str, Array]) -> dict[str, Any]:
    """Turn stored columns into a batch's fields: `Transitions(**from_columns(...), ...)`."""

    def under(prefix: str) -> dict[str, Array]:
        return {k.removeprefix(prefix): v for k, v in columns.items() if k.startswith(prefix)}

    def table(when: str, running: Array) -> Observation:
        return team_table(
            columns[f"{when}/features"],
            running,
            active=columns[f"{when}/active"],
            mask=columns.get(f"{when}/mask"),
            shared=under(f"{when}/shared/"),
            images=under(f"{when}/image/"),
        )

    ended, reward = columns["terminated"] | columns["truncated"], _as_rows(columns["reward"])
    return {
        "observation": table("now", np.ones_like(ended)),
        "action": _as_rows(columns["action"]),
        "reward": reward,
        "next_observation": table("next", ~ended),
        "parent": np.arange(len(reward)),
        "terminated": columns["terminated"],
        "truncated": columns["truncated"],
        "extras": {name: _as_rows(data) for name, data in under("extra/").items()},
    }


def _as_rows(by_copy: Array) -> Array:
    return by_copy.reshape(-1, *by_copy.shape[2:])
