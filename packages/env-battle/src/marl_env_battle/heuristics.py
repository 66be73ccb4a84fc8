"""Scripted teams."""

import numpy as np

from marl_core import Array, Context, Env, Needs, NoSettings, Observation, State, UsageError
from marl_env_battle.arrays import ATTACK, DIRECTIONS, NO_OP, NORTH, SIGHT, STOP
from marl_env_battle.combat import TICK_SECONDS, TICKS
from marl_env_battle.env import METRICS, BattleEnv

_STRIP = (0.5, 1.7)  # how near to a splash's centre an enemy is hit: along the shot, and across


class FocusFire:
    """Closes in on what it sees, attacks the weakest, and falls back before the last volley.

    A unit with splash aims where it does the most harm. It reads every unit's exact state.
    """

    needs = Needs(actions="discrete", team="fixed", shared=("state",), metrics=METRICS)
    check_envs = ({"name": "battle"},)
    privileged = True
    memory_size = 0

    def __init__(self, settings: NoSettings, context: Context, env: Env) -> None:
        if not isinstance(env, BattleEnv):
            raise UsageError("focus-fire plays only the battle environment, without wrappers.")
        self._env = env

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        mask, arena = observation.mask, self._env.arena
        assert mask is not None
        own = self._env.battles[:, : arena.allies].reshape(-1, 1)
        enemies = self._env.battles[observation.copy, arena.allies :]  # [rows, enemies]
        offsets = np.stack([enemies[axis] - own[axis] for axis in "xy"], axis=2)
        rows, actions = np.arange(len(mask)), self._attacks(mask)
        if (splashes := np.resize(arena.traits["splash"][: arena.allies] > 0, len(rows))).any():
            aimed = ATTACK + np.where(mask[:, ATTACK:], _harm(offsets, enemies), -1).argmax(axis=1)
            actions = np.where(splashes & (actions != STOP), aimed, actions)

        far = np.where(enemies["health"] > 0, np.linalg.norm(offsets, axis=2), np.inf)
        advance = _move_along(offsets[rows, far.argmin(axis=1)])
        actions = np.where(
            (actions == STOP) & (far.min(axis=1) < SIGHT) & mask[rows, advance], advance, actions
        )

        aiming = (far < np.inf) & (enemies["target"] == (rows % arena.allies)[:, None])
        health = own["health"].reshape(-1, arena.allies)
        weaker = (health < health.max(axis=1, keepdims=True)).ravel()
        doomed = health.ravel() <= aiming @ arena.traits["damage"][arena.allies :]
        retreat = _move_along(-(aiming[..., None] * offsets).sum(axis=1))
        actions = np.where(doomed & weaker & mask[rows, retreat], retreat, actions)
        return np.where(observation.active, actions, NO_OP), memory

    def _attacks(self, mask: Array) -> Array:
        """[rows]. Each unit in turn counts on the shots of those before it."""
        arena, battles = self._env.arena, self._env.battles
        left = (battles["health"] + battles["shield"])[:, arena.allies :]
        reach = mask[:, ATTACK:].reshape(len(battles), arena.allies, -1)
        actions = np.empty(reach.shape[:2], np.int64)
        for ally, traits in enumerate(arena.traits[: arena.allies]):
            target = np.where(reach[:, ally], np.where(left > 0, left, 1e9), np.inf).argmin(axis=1)
            able = reach[:, ally].any(axis=1)
            ready = able & (battles["cooldown"][:, ally] < TICKS * TICK_SECONDS)
            left[np.arange(len(left)), target] -= ready * traits["damage"] * traits["hits"]
            actions[:, ally] = np.where(able, ATTACK + target, STOP)
        return actions.ravel()

    def state(self) -> State:
        return {}


def _move_along(vectors: Array) -> Array:
    return np.asarray(NORTH + (vectors @ DIRECTIONS.T).argmax(axis=1))


def _harm(offsets: Array, enemies: Array) -> Array:
    """[rows, enemies]: how many a shot at each would hit, with the wounded counting double."""
    points = offsets[..., 0] + 1j * offsets[..., 1]
    seen = (points[:, None] - points[..., None]) * np.exp(-1j * np.angle(points))[..., None]
    hit = (np.abs(seen.real) < _STRIP[0]) & (np.abs(seen.imag) < _STRIP[1])
    health = enemies["health"]
    worth = (health > 0) * (1 + (health < health.max(axis=1, keepdims=True)))
    return np.asarray((hit * worth[:, None]).sum(axis=2))
