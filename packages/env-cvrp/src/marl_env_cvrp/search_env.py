"""The environment `cvrp-search`: an agent steers a ruin-and-recreate search."""

import math
from collections.abc import Mapping

import numpy as np
from attrs import frozen
from attrs.validators import ge, le
from gymnasium.spaces import Box

from marl_core import (
    Array,
    Context,
    EnvSpec,
    Needs,
    NoSettings,
    Observation,
    State,
    Step,
    check_actions,
    require_memory,
    setting,
    team_table,
)
from marl_env_cvrp import generators
from marl_env_cvrp.instances import MAX_CUSTOMERS
from marl_env_cvrp.savings import savings_routes
from marl_env_cvrp.searching.annealing import Annealing
from marl_env_cvrp.searching.controls import SETTINGS, tuned_settings

PROGRESS, ROUTE_SIZE, SIZE, DEMAND_SPREAD, LIMITED, CHANGES, EXCESS, LEAD = FEATURES = range(8)
METRICS = ("cost", "gap")
_SHARED: dict[str, tuple[int | None, ...]] = {"route_size": (1,)}


@frozen(kw_only=True)
class SearchSettings:
    customers: int = setting(400, "The most customers of an instance.", ge(1), le(MAX_CUSTOMERS))
    min_customers: int | None = setting(
        None, "The fewest customers of an instance; by default, a quarter of the most.", ge(1)
    )
    iterations: int = setting(
        100, "Number of iterations of a whole search, for each customer.", ge(1)
    )
    horizon: int = setting(
        5, "Number of steps in an episode; each sets the search's controls.", ge(1)
    )

    def __attrs_post_init__(self) -> None:
        if (self.min_customers or 0) > self.customers:
            raise ValueError("'min_customers' must not be above 'customers'")


class _Episode:
    """The agent's search, and beside it one with SISR's published values, as a baseline."""

    def __init__(self, settings: SearchSettings, seed: int) -> None:
        rng, most = np.random.default_rng(seed), settings.customers
        size = int(rng.integers(settings.min_customers or max(most // 4, 1), most, endpoint=True))
        instance = generators.varied(rng, size)
        start, demands = savings_routes(instance), instance.demands[1:]
        self.searches = [Annealing(instance, start, np.random.SeedSequence(seed)) for _ in range(2)]
        self.seed, self.steps, self.changes = seed, 0, 0.0
        self._horizon, self._batch = (
            settings.horizon,
            max(settings.iterations * size // (settings.horizon * 10), 1),
        )
        self.route_size = self.searches[0].route_size
        self._constants = [
            math.log(self.route_size / 10),
            math.log(size / 200),
            demands.std() / demands.mean(),
            instance.is_limited,
        ]

    @property
    def gap(self) -> float:
        """Of the agent's best cost to the baseline's, in per cent."""
        return 100 * (self.searches[0].best_cost / self.searches[1].best_cost - 1)

    def advance(self, action: Array) -> None:
        """The temperature falls ten times within a step."""
        (own, baseline), changes = self.searches, 0
        for part in range(10):
            progress = (self.steps + part / 10) / self._horizon
            changes += own.advance(self._batch, action.astype(float), progress)
            baseline.advance(self._batch, np.zeros(SETTINGS), progress)
        self.steps, self.changes = self.steps + 1, changes / (10 * self._batch)

    def features(self) -> list[float]:
        own = self.searches[0]
        excess = 100 * (own.cost / own.best_cost - 1)
        return [self.steps / self._horizon, *self._constants, self.changes, excess, -self.gap]


class SearchEnv:
    """The reward comes at the end: the per cent by which the final cost is below the baseline's."""

    Settings = SearchSettings
    check_settings = ({"customers": 40, "iterations": 2, "horizon": 3},)

    def __init__(self, settings: SearchSettings, copies: int) -> None:
        size = settings.customers
        require_memory(
            copies * size * (24 * min(size, 1_200) + 1_000),
            f"Searching {copies:,} instances at once",
            "`copies`, `eval.copies` or `env.customers`",
        )
        self._settings, self._copies = settings, copies
        self._episodes: dict[int, _Episode] = {}
        self._observation = self._observe()
        self.spec = EnvSpec(
            observation=Box(-np.inf, np.inf, (len(FEATURES),), np.float32),
            action=Box(-1, 1, (SETTINGS,), np.float32),
            shared=_SHARED,
            horizon=settings.horizon,
            time_limit=False,
            metrics=METRICS,
            score="gap",
            score_meaning=(
                "The gap is the per cent by which the final routes are longer than those of a "
                "search with the published constants."
            ),
            baselines=("sisr-tuned",),
            lower_is_better=METRICS,
        )

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self._episodes |= {copy: _Episode(self._settings, seed) for copy, seed in seeds.items()}
        self._observation = self._observe()
        return self._observation

    def step(self, actions: Array) -> Step:
        before = self._observation
        check_actions(self.spec, before, actions)
        cost, gap = np.zeros((2, self._copies))
        for copy in np.flatnonzero(before.running).tolist():
            episode = self._episodes[copy]
            episode.advance(actions[copy])
            cost[copy], gap[copy] = episode.searches[0].best_cost, episode.gap
        after = self._observation = self._observe()
        ended = before.running & ~after.running
        return Step(
            observation=after,
            parent=np.arange(self._copies),
            reward=np.where(ended, -gap, 0.0),
            terminated=ended,
            truncated=np.zeros_like(ended),
            metrics={"cost": cost, "gap": gap},
        )

    def _observe(self) -> Observation:
        features = np.zeros((self._copies, 1, len(FEATURES)), np.float32)
        sizes, running = np.ones((self._copies, 1), np.float32), np.zeros(self._copies, bool)
        for copy, episode in self._episodes.items():
            features[copy], sizes[copy] = episode.features(), episode.route_size
            running[copy] = episode.steps < self._settings.horizon
        return team_table(features, running, shared={"route_size": sizes})

    def state(self) -> State:
        return {
            "episodes": [
                {
                    "copy": copy,
                    "progress": [episode.seed, episode.steps, episode.changes],
                    "arrays": [a.copy() for one in episode.searches for a in one.arrays()],
                }
                for copy, episode in sorted(self._episodes.items())
            ]
        }

    def restore(self, state: State) -> None:
        self._episodes = {}
        for saved in state["episodes"]:
            episode = self._episodes[saved["copy"]] = _Episode(self._settings, saved["progress"][0])
            _, episode.steps, episode.changes = saved["progress"]
            arrays = [array for one in episode.searches for array in one.arrays()]
            for array, values in zip(arrays, saved["arrays"], strict=True):
                array[...] = values
        self._observation = self._observe()


class PublishedSearch:
    """SISR's published values."""

    needs = Needs(actions="continuous", shared=tuple(_SHARED))
    check_envs = ({"name": "cvrp-search", **SearchEnv.check_settings[0]},)
    memory_size = 0

    def __init__(self, settings: NoSettings, context: Context) -> None:
        self._half_step = 0.5 / (context.spec.horizon or 1)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return np.zeros((len(observation.copy), SETTINGS), np.float32), memory

    def state(self) -> State:
        return {}


class TunedSearch(PublishedSearch):
    """The values of `cvrp solve`."""

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        progress = observation.features[:, PROGRESS] + self._half_step
        settings = map(tuned_settings, progress, observation.shared["route_size"][:, 0])
        return np.array(list(settings), np.float32).clip(-1, 1), memory
