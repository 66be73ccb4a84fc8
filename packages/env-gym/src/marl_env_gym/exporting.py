"""What `AsGymnasium` and `AsPettingZoo` share."""

import logging
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from marl_core import (
    Array,
    Drawable,
    Env,
    EnvSpec,
    Observation,
    Step,
    UsageError,
    check_actions,
    make_env,
)
from marl_core.toolkit import simplified

log = logging.getLogger(__name__)

OnIllegal = Literal["replace", "raise"]


def fixed_team(env: str | type, settings: Mapping[str, Any] | None) -> tuple[Env, dict[str, Any]]:
    """One copy, and the metadata that both libraries want."""
    built = simplified(make_env(env, 1, settings))
    if built.spec.team is None or built.spec.edge_features is not None:
        raise UsageError(
            "Only a fixed team without edges fits Gymnasium's and PettingZoo's spaces."
        )
    if isinstance(built, Drawable):
        return built, {"render_modes": ["rgb_array"], "render_fps": built.frame_rate}
    return built, {"render_modes": []}


def final_metrics(step: Step) -> dict[str, float]:
    """The episode's metrics if it has ended, less any optional ones that it didn't give."""
    metrics = {} if step.observation.running[0] else step.metrics
    return {name: float(data[0]) for name, data in metrics.items() if not math.isnan(data[0])}


class Referee:
    """Other libraries send illegal actions, even in their own checks, and expect to go on."""

    def __init__(self, spec: EnvSpec, on_illegal: OnIllegal) -> None:
        if on_illegal not in ("replace", "raise"):
            raise UsageError(f"on_illegal is 'replace' or 'raise', not {on_illegal!r}.")
        self._spec, self._strict, self._warned = spec, on_illegal == "raise", False

    def playable(self, actions: Array, table: Observation) -> tuple[Array, Array]:
        """Legal actions, and [rows] bool: where an acting row's was clipped or replaced."""
        space = self._spec.action
        if isinstance(space, spaces.Box):
            actions = actions.astype(np.float32)
        if self._strict:
            check_actions(self._spec, table, actions)
        played = actions
        if isinstance(space, spaces.Box):
            played = actions.clip(space.low, space.high)
        elif table.mask is not None:  # an action outside the space is left for `step` to refuse
            masked = ~(table.mask & (np.arange(table.mask.shape[1]) == actions[:, None])).any(
                axis=1
            )
            inside = (actions >= 0) & (actions < sum(self._spec.choice_counts))
            played = np.where(masked & inside, table.mask.argmax(axis=1), actions)
        changed = (played != actions).reshape(len(actions), -1).any(axis=1) & table.acting
        if changed.any() and not self._warned:
            self._warned = True
            log.warning(
                "An illegal action was replaced by a legal one. Each is marked in "
                "info['illegal_action']; on_illegal='raise' refuses them."
            )
        return played, changed
