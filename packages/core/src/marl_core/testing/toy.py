"""A small solvable environment that takes whichever form a component needs."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from attrs import frozen
from attrs.validators import ge
from gymnasium.spaces import Box, Discrete

from marl_core.contracts.needs import Needs
from marl_core.contracts.plain_data import State
from marl_core.contracts.records import Array, EnvSpec, Observation, Part, Step
from marl_core.contracts.tables import check_actions, rows_of, stack_copies
from marl_core.plugins.settings import setting

HORIZON = 6
CUES = 3
SOLVED = 0.8
"""A `quality` that no policy reaches while ignoring its cues: the best constant gets 0.6."""

_SIDE = 4
_PIXEL_PARTS = {
    "noise": Part(shape=(1,), path=("noise",)),
    "picture": Part(
        shape=(_SIDE, _SIDE, CUES), dtype="uint8", image=True, high=255, path=("picture",)
    ),
}
_LOW, _HIGH = np.array([0, -3, -1], np.float32), np.array([2, 1, 1], np.float32)


@frozen(kw_only=True)
class ToySettings:
    actions: Literal["continuous", "discrete"] = setting(
        "continuous", "Kind of action; discrete ones are masked."
    )
    agents: int = setting(
        1, "Number of rows of a copy at the start. All but the first may die.", ge(1)
    )
    splitting: bool = setting(False, "Rows may split in two.")
    edges: bool = setting(False, "Join each row to the next.")
    pixels: bool = setting(False, "Show the cues as the three colours of an image.")
    signals: tuple[str, ...] = setting((), "Names under which the rewards are also given.")
    shared: tuple[str, ...] = setting((), "Names under which a copy's mean cues are given.")


class ToyEnv:
    """A small task that any learner can solve in seconds.

    Each row sees three cues, and is paid for following them.

    A continuous action should equal the cues, scaled to its bounds; a discrete one should
    pick the largest. The metric `quality` is the mean reward, and is 1 at best.
    """

    Settings = ToySettings

    def __init__(self, settings: ToySettings, copies: int) -> None:
        self._settings = settings
        discrete = settings.actions == "discrete"
        self.spec = EnvSpec(
            observation=Box(-1, 1, (1 if settings.pixels else CUES,), np.float32),
            parts=_PIXEL_PARTS if settings.pixels else {},
            action=Discrete(CUES) if discrete else Box(_LOW, _HIGH),
            team=None if settings.splitting else settings.agents,
            masked=discrete,
            shared=dict.fromkeys(settings.shared, (CUES,)),
            edge_features=1 if settings.edges else None,
            horizon=HORIZON,
            signals=settings.signals,
            metrics=("quality",),
            score="quality",
        )
        self._games: list[State] = [{} for _ in range(copies)]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            active = np.ones(self._settings.agents, bool)
            game = {"seed": seed, "time": 0, "paid": 0.0, "moves": 0, "running": True}
            self._games[copy] = game | {"active": active, "cues": _cues(_rng(game), active)}
        return self._observe()

    def step(self, actions: Array) -> Step:
        before = self._observe()
        check_actions(self.spec, before, actions)
        cues = np.concatenate([game["cues"] for game in self._games])
        reward = np.where(before.acting, _pay(cues, actions), 0.0)
        parents, terminated = [], np.zeros(len(self._games), bool)
        for copy, game in enumerate(self._games):
            rows = rows_of(before, copy)
            parent = np.arange(rows.stop - rows.start)
            if game["running"]:
                self._games[copy], parent, terminated[copy] = self._advance(game, reward[rows])
            parents.append(parent + rows.start)
        after = self._observe()
        return Step(
            observation=after,
            parent=np.concatenate(parents),
            reward=reward,
            terminated=terminated,
            truncated=before.running & ~after.running & ~terminated,
            signals=dict.fromkeys(self._settings.signals, reward),
            metrics={"quality": np.array([g["paid"] / max(g["moves"], 1) for g in self._games])},
        )

    def _advance(self, game: State, reward: Array) -> tuple[State, Array, bool]:
        game = game | {
            "time": game["time"] + 1,
            "paid": game["paid"] + float(reward.sum()),
            "moves": game["moves"] + int(game["active"].sum()),
        }
        rng = _rng(game)
        splits = game["active"] & (rng.random(len(reward)) < 0.3) & self._settings.splitting
        parent = np.arange(len(reward)).repeat(1 + splits)
        active = game["active"][parent] & (rng.random(len(parent)) > 0.1)
        active[0] = True
        terminated = rng.random() < 0.15
        running = not terminated and game["time"] < HORIZON
        return (
            game | {"active": active, "cues": _cues(rng, active), "running": running},
            parent,
            terminated,
        )

    def _observe(self) -> Observation:
        return stack_copies([self._table(game) for game in self._games])

    def _table(self, game: State) -> Observation:
        cues = game["cues"]
        rows = np.arange(len(cues))
        edges = self._settings.edges
        features, images = cues, {}
        if self._settings.pixels:
            features = _rng(game).uniform(-1, 1, (len(cues), 1)).astype(np.float32)
            colours = (127.5 * (1 + cues)).round().astype(np.uint8)
            images = {"picture": np.tile(colours[:, None, None], (1, _SIDE, _SIDE, 1))}
        return Observation(
            features=features,
            images=images,
            copy=np.zeros_like(rows),
            active=game["active"],
            running=np.array([game["running"]]),
            mask=cues > cues.min(axis=1, keepdims=True) if self.spec.masked else None,
            shared=dict.fromkeys(self._settings.shared, cues.mean(axis=0, keepdims=True)),
            edges=np.column_stack([rows, np.roll(rows, 1)]) if edges else None,
            edge_features=cues[:, :1] if edges else None,
        )

    def state(self) -> State:
        return {"games": [dict(game) for game in self._games]}

    def restore(self, state: State) -> None:
        self._games = [dict(game) for game in state["games"]]


def toys_for(needs: Needs) -> list[dict[str, Any]]:
    """Settings of `ToyEnv` for each kind of action and of team that the needs allow."""
    teams: list[dict[str, Any]] = [{"agents": 1}, {"agents": 3}, {"agents": 2, "splitting": True}]
    allowed = {"single": 1, "fixed": 2, None: 3}[needs.team]
    asked = {
        "edges": bool(needs.edges),
        "signals": list(needs.signals),
        "shared": list(needs.shared),
    }
    return [
        {"actions": actions, **team, **asked}
        for actions in ([needs.actions] if needs.actions else ["continuous", "discrete"])
        for team in teams[:allowed]
    ]


def _rng(game: State) -> np.random.Generator:
    return np.random.default_rng([game["seed"], game["time"]])


def _cues(rng: np.random.Generator, active: Array) -> Array:
    return rng.uniform(-0.8, 0.8, (len(active), CUES)).astype(np.float32)


def _pay(cues: Array, actions: Array) -> Array:
    if actions.ndim == 1:
        return np.asarray(actions == cues.argmax(axis=1), np.float64)
    unit = 2 * (actions - _LOW) / (_HIGH - _LOW) - 1
    return np.asarray(1 - np.abs(unit - cues).mean(axis=1), np.float64)
