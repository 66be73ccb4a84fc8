"""A fixed team's environment, offered to PettingZoo's users."""

from collections.abc import Mapping
from copy import deepcopy
from importlib.util import find_spec
from typing import Any

import numpy as np
from gymnasium import spaces

from marl_core import Array, Drawable, Observation
from marl_core.toolkit import TRAINING_SEEDS, missing_extra
from marl_env_gym.exporting import OnIllegal, Referee, final_metrics, fixed_team
from marl_env_gym.tasks import PACKAGE

if find_spec("pettingzoo") is None:
    raise missing_extra("AsPettingZoo", PACKAGE, "pettingzoo")

from pettingzoo import ParallelEnv

ByAgent = dict[str, Any]


class AsPettingZoo(ParallelEnv):  # type: ignore[misc]
    """One of our environments, behind PettingZoo's parallel interface.

    Agents are agent_0 and so on. One joins when it becomes active, and ends when it stops.
    """

    def __init__(
        self,
        env: str | type,
        settings: Mapping[str, Any] | None = None,
        render_mode: str | None = None,
        on_illegal: OnIllegal = "replace",
    ) -> None:
        (self._env, metadata), self.render_mode = fixed_team(env, settings), render_mode
        self.metadata, spec = metadata | {"name": "marl_core"}, self._env.spec
        self._rows = {f"agent_{row}": row for row in range(spec.team or 1)}
        self.possible_agents, self.agents = list(self._rows), list[str]()
        self._rng, self._referee = np.random.default_rng(), Referee(spec, on_illegal)
        seen: spaces.Space[Any] = spec.observation
        if spec.masked and isinstance(spec.action, spaces.Discrete):
            mask = spaces.Box(0, 1, (int(spec.action.n),), np.int8)
            seen = spaces.Dict({"observation": seen, "action_mask": mask})
        self.observation_spaces = {agent: deepcopy(seen) for agent in self._rows}
        self.action_spaces = {agent: deepcopy(spec.action) for agent in self._rows}
        if "state" in spec.shared:
            self.state_space = spaces.Box(
                -np.inf, np.inf, tuple(filter(None, spec.shared["state"]))
            )

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: ByAgent | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self._table: Observation = self._env.reset({0: int(self._rng.integers(*TRAINING_SEEDS))})
        self.agents = [agent for agent, row in self._rows.items() if self._table.active[row]]
        self._gone: set[str] = set()
        return self._seen(self.agents), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        space, acted = self._env.spec.action, self.agents
        rows = np.zeros((len(self._rows), *(space.shape or ())), space.dtype)
        for agent in acted:
            rows[self._rows[agent]] = actions[agent]
        played, illegal = self._referee.playable(rows, self._table)
        step = self._env.step(played)
        self._table = table = step.observation
        over = {a: bool(step.terminated[0] or not table.active[self._rows[a]]) for a in acted}
        self._gone |= {agent for agent in acted if over[agent]}
        self.agents = [
            a for a, row in self._rows.items() if table.acting[row] and a not in self._gone
        ]
        over = dict.fromkeys(self.agents, False) | over
        acted = list(over)
        infos = {
            agent: {
                "illegal_action": bool(illegal[row]),
                "played_action": played[row].copy(),
                **final_metrics(step),
            }
            for agent, row in self._rows.items()
            if agent in over
        }
        return (
            self._seen(acted),
            {
                a: float(step.reward[row])
                for a, row in self._rows.items()
                if a in over or step.reward[row]
            },
            over,
            {agent: bool(step.truncated[0]) and not over[agent] for agent in acted},
            infos,
        )

    def _seen(self, agents: list[str]) -> ByAgent:
        features, mask = self._table.features.copy(), self._table.mask
        rows = {agent: self._rows[agent] for agent in agents}
        if mask is None:
            return {agent: features[row] for agent, row in rows.items()}
        return {
            agent: {"observation": features[row], "action_mask": mask[row].astype(np.int8)}
            for agent, row in rows.items()
        }

    def state(self) -> Array:
        if "state" not in self._table.shared:
            raise NotImplementedError("This environment has no global state.")
        return np.array(self._table.shared["state"][0])

    def render(self) -> Array | None:
        return self._env.draw(0) if self.render_mode and isinstance(self._env, Drawable) else None

    def close(self) -> None:
        getattr(self._env, "close", lambda: None)()
