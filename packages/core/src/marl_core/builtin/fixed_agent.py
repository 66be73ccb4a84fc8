"""The wrapper `fixed-agent`."""

import numpy as np
from attrs import evolve, frozen
from attrs.validators import ge
from gymnasium.spaces import Box

from marl_core import Array, Env, Needs, UsageError, Wrapper, setting


class FixedAgent(Wrapper):
    """The agent keeps its row, features and reward, but the size of its action becomes zero."""

    needs = Needs(actions="continuous", team="fixed", images=True)
    check_envs = ({"agents": 3},)
    check_settings: tuple[dict[str, object], ...] = (
        {},
        {"agent": 1, "action": [1, 1, 1], "less": 0},
    )

    @frozen
    class Settings:
        agent: int = setting(0, "Index of the agent whose action is fixed, counting from 0.", ge(0))
        action: tuple[float, ...] = setting(
            (), "Action that it plays; by default, the middle of the range."
        )
        less: int | None = setting(
            None, "Index of an agent whose action is subtracted from that.", ge(0)
        )

    def __init__(self, settings: Settings, env: Env) -> None:
        space, team = env.spec.action, env.spec.team or 1
        assert isinstance(space, Box)
        sizes = list(env.spec.action_sizes or space.shape * team)
        if max(settings.agent, settings.less or 0) >= team or settings.agent == settings.less:
            raise UsageError(f"fixed-agent takes agents 0 to {team - 1}, and `less` is another.")
        self._action = np.array(settings.action or space.low / 2 + space.high / 2, np.float32)
        if self._action.shape != space.shape or not (
            settings.less is not None or self._action in space
        ):
            raise UsageError(f"The action of fixed-agent must lie in {space}.")
        sizes[settings.agent] = 0
        if not any(sizes):
            raise UsageError("fixed-agent would leave no agent with anything to do.")
        self._settings, self._team, self._space = settings, team, space
        super().__init__(env, evolve(env.spec, action_sizes=tuple(sizes)))

    def inner_actions(self, actions: Array) -> Array:
        settings, by_agent = (
            self._settings,
            actions.reshape(-1, self._team, actions.shape[1]).copy(),
        )
        taken = 0 if settings.less is None else np.nan_to_num(by_agent[:, settings.less])
        by_agent[:, settings.agent] = (self._action - taken).clip(self._space.low, self._space.high)
        return by_agent.reshape(actions.shape)
