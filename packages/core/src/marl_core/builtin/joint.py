"""The wrapper `joint`."""

import numpy as np
from attrs import evolve
from gymnasium.spaces import Box

from marl_core import Array, Env, Needs, NoSettings, Observation, Step, Wrapper, team_table


class Joint(Wrapper):
    """One agent sees all of a team's features, makes all its actions, and gets its summed reward.

    Signals describe the team's rows, so they and the default shaper are dropped.
    """

    needs = Needs(actions="continuous", team="fixed", images=True)

    def __init__(self, settings: NoSettings, env: Env) -> None:
        inner, self._team = env.spec, env.spec.team or 1
        assert isinstance(inner.action, Box)
        self._seen = _real(inner.observation, inner.observation_sizes, self._team)
        self._made = _real(inner.action, inner.action_sizes, self._team)
        self._idle = np.tile(inner.action.low, self._team)
        spec = evolve(
            inner,
            observation=_joined(inner.observation, self._seen),
            action=_joined(inner.action, self._made),
            parts={
                f"{agent}/{name}": evolve(part, path=(agent, *part.path))
                for agent in range(self._team)
                for name, part in inner.parts.items()
            },
            team=1,
            agent_names=(),
            groups={},
            observation_sizes=None,
            action_sizes=None,
            edge_features=None,
            signals=(),
            shaper=None,
            late_rewards=False,
        )
        super().__init__(env, spec)

    def inner_actions(self, actions: Array) -> Array:
        padded = np.tile(self._idle, (len(actions), 1))
        padded[:, self._made] = actions
        return padded.reshape(len(actions) * self._team, -1)

    def outer_table(self, table: Observation) -> Observation:
        copies = len(table.running)
        return team_table(
            table.features.reshape(copies, 1, len(self._seen))[..., self._seen],
            table.running,
            active=np.asarray(table.active.reshape(copies, -1).any(axis=1)),
            shared=table.shared,
            images={
                f"{agent}/{name}": np.ascontiguousarray(data[agent :: self._team, None])
                for agent in range(self._team)
                for name, data in table.images.items()
            },
        )

    def outer_step(self, step: Step) -> Step:
        reward = step.reward.reshape(-1, self._team).sum(axis=1)
        return evolve(
            super().outer_step(step), reward=reward, parent=np.arange(len(reward)), signals={}
        )


def _real(space: Box, sizes: tuple[int, ...] | None, team: int) -> Array:
    """[team × width] bool: what isn't padding."""
    width = space.shape[0]
    return np.asarray(np.arange(width) < np.array(sizes or (width,) * team)[:, None]).ravel()


def _joined(space: Box, real: Array) -> Box:
    low, high = (np.resize(bound, len(real))[real] for bound in (space.low, space.high))
    return Box(low, high, dtype=np.float32)
