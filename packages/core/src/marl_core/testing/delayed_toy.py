"""A small task that only a learner with a right bootstrap term solves."""

from collections.abc import Mapping

import numpy as np
from attrs import evolve
from gymnasium.spaces import Box, Discrete

from marl_core.contracts.plain_data import State
from marl_core.contracts.records import Array, EnvSpec, Observation, Step
from marl_core.contracts.tables import check_actions, team_table
from marl_core.testing.toy import ToySettings

DISCOUNT = 0.95
PAYOUT = 4.0
SPENDING = 0.6  # what spending pays, as a share of what saving pays a step later
CUT_OFF = 0.75  # the share of episodes whose time limit comes before the payout
THRIFTY = 0.75
"""The least share that a learner must save. A wrong bootstrap term makes it save under half."""
_STARTS_WITH_SAVINGS = 0.3


def action_value(saved: float, discount: float) -> float:
    """The true value of one agent's first action, which saves that share."""
    return PAYOUT * (SPENDING * (1 - saved) + discount * saved)


class DelayedToyEnv:
    """A small task that only a learner which bootstraps correctly can solve.

    Each agent first spends or saves, and on the next step is paid its savings, which ends it.

    A cue says which action saves; a continuous action saves a share. At γ = 0.95, saving is worth
    0.95 payouts and spending 0.6. But most episodes meet a time limit before the payout, so saving
    is worth its 0.95 only by bootstrapping. Three faults each bring it below 0.6:

    - with the term negated, it is below zero;
    - with a time limit taken for an ending, it is 0.95 × ¼ = 0.24;
    - with an ending taken for a time limit, it is 0.95 / 1.95 = 0.49, because the final
      observation shows what was spent as if it were savings.

    Some episodes start with savings, so that every policy learns what those are worth.
    """

    Settings = ToySettings

    def __init__(self, settings: ToySettings, copies: int) -> None:
        self._settings = settings
        self.spec = EnvSpec(
            observation=Box(-1, 1, (3,), np.float32),  # the cue, whether it is payday, savings
            action=Discrete(2) if settings.actions == "discrete" else Box(-1, 1, (1,), np.float32),
            team=settings.agents,
            shared=dict.fromkeys(settings.shared, (3,)),
            edge_features=1 if settings.edges else None,
            horizon=2,
            time_limit=False,  # the limit that cuts episodes off is one step
            signals=settings.signals,
            metrics=("saved", "chose"),
        )
        self._games: dict[str, Array] = {
            **{name: np.zeros((copies, settings.agents)) for name in ("cue", "savings")},
            **{name: np.zeros(copies, bool) for name in ("payday", "short", "running", "chose")},
            "saved": np.zeros(copies),
        }

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        games = self._games = {name: array.copy() for name, array in self._games.items()}
        for copy, seed in seeds.items():
            rng = np.random.default_rng(seed)
            payday, short = rng.random(2) < (_STARTS_WITH_SAVINGS, CUT_OFF)
            cues, savings = rng.integers(2, size=(2, self._settings.agents))
            games["cue"][copy] = 0 if payday else 2 * cues - 1
            games["savings"][copy] = savings * payday
            games["payday"][copy], games["short"][copy] = payday, short
            games["running"][copy], games["chose"][copy], games["saved"][copy] = True, False, 0
        return self._observe()

    def step(self, actions: Array) -> Step:
        check_actions(self.spec, self._observe(), actions)
        games = self._games
        choosing, paying = games["running"] & ~games["payday"], games["running"] & games["payday"]
        push = (2.0 * actions - 1 if actions.ndim == 1 else actions).reshape(games["cue"].shape)
        saved = np.where(choosing[:, None], (1 + games["cue"] * push) / 2, 0)
        reward = SPENDING * (1 - saved) * choosing[:, None] + games["savings"] * paying[:, None]
        self._games = games | {
            "cue": np.zeros_like(saved),
            "savings": np.select(
                [choosing[:, None], paying[:, None]],
                [saved, 1 - games["savings"]],
                games["savings"],
            ),
            "payday": np.ones_like(paying),
            "running": choosing & ~games["short"],
            "chose": games["chose"] | choosing,
            "saved": games["saved"] + saved.mean(axis=1),
        }
        reward = PAYOUT * reward.ravel()
        return Step(
            observation=self._observe(),
            parent=np.arange(len(actions)),
            reward=reward,
            terminated=paying,
            truncated=choosing & games["short"],
            signals=dict.fromkeys(self._settings.signals, reward),
            metrics={name: self._games[name].astype(float) for name in self.spec.metrics},
        )

    def _observe(self) -> Observation:
        games = self._games
        payday = np.broadcast_to(games["payday"][:, None], games["cue"].shape)
        features = np.dstack([games["cue"], payday, games["savings"]]).astype(np.float32)
        shared = dict.fromkeys(self._settings.shared, features.mean(axis=1))
        table = team_table(features, games["running"].copy(), shared=shared)
        if not self._settings.edges:
            return table
        rows = np.arange(len(table.copy)).reshape(games["cue"].shape)
        edges = np.column_stack([rows.ravel(), np.roll(rows, 1, axis=1).ravel()])
        return evolve(table, edges=edges, edge_features=np.ones((len(edges), 1), np.float32))

    def state(self) -> State:
        return dict(self._games)

    def restore(self, state: State) -> None:
        self._games = dict(state)
