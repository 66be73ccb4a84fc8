"""The environment: each element chooses to stay or to be refined."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import deep_iterable, ge, gt, le
from gymnasium.spaces import Box, Discrete

from marl_core import (
    Array,
    EnvSpec,
    Observation,
    State,
    Step,
    UsageError,
    check_actions,
    require_memory,
    setting,
)
from marl_core.toolkit import TRAINING_SEEDS, stack_copies
from marl_env_afem.episode import Episode
from marl_env_afem.error.indicators import Indicators
from marl_env_afem.error.reference import Reference
from marl_env_afem.graphs import FeatureSet, graph
from marl_env_afem.own_problems import OwnFamily
from marl_env_afem.pde.families import FAMILIES
from marl_env_afem.pde.problem import Problem
from marl_env_afem.rewards import local_rewards
from marl_env_afem.shapers import SIGNALS

Family = Callable[[np.random.Generator], Problem]
METRICS = (
    "elements",
    "error_max",
    "error_mean",
    "error_squared",
    "error_energy",
    "error_worst",
    "trade_off",
)
# At a re-entrant corner the squared error falls as N^(-4/3) under uniform refinement, and as
# N^(-2) at best. With a rate between, neither refining all nor refining none scores well.
_PAR_RATE = {2: 1.5, 3: 1.0}  # in three dimensions, it falls two thirds as fast
_REFINEMENTS = {"stokes": 4, "poisson-3d": 3}
_LARGEST_REFERENCE = 200_000
_SAMPLE_BYTES, _ELEMENT_BYTES = 36, 500  # roughly, with all that an episode derives from each


@frozen(kw_only=True)
class AfemSettings:
    """Settings of the environment `afem`."""

    pde: Literal[
        "poisson", "laplace", "heat", "elasticity", "stokes", "neumann", "poisson-3d", "mixed"
    ] = setting(
        "poisson",
        "Family of partial differential equations to solve.",
        supersedes=("mesh", "problem", "load_spread"),
    )
    mesh: str | None = setting(
        None,
        "A mesh file of your own to train on, in place of a family.",
        supersedes=("reference_refinements",),
    )
    problem: str | None = setting(None, "That mesh's problem file; by default, −Δu = 1.")
    load_spread: float | None = setting(
        None, "The share by which its loads vary between episodes; 0.5 by default.", ge(0), le(1)
    )
    features: FeatureSet = setting(
        "improved",
        "Feature set: logarithms with the residual estimator, or the paper's raw values.",
    )
    price_range: tuple[float, float] = setting(
        (1e-3, 1e-1),
        "Range from which the price of an element (lambda) is drawn log-uniformly.",
        deep_iterable(gt(0)),
    )
    horizon: int = setting(6, "Number of refinement steps in an episode.", ge(1), le(20))
    element_limit: int = setting(
        20_000, "An episode ends above this many elements.", ge(1), le(1_000_000)
    )
    reference_refinements: int | None = setting(
        None,
        "Uniform refinements of the reference mesh: 6, but 4 for stokes, 3 for poisson-3d, "
        "and for your own mesh as many as keep it within 200,000 elements.",
        ge(1),
        le(8),
    )
    pool: int = setting(
        100, "Number of problems that training cycles through. Evaluation never meets them.", ge(1)
    )
    cache: bool = setting(True, "Keep reference solutions on disk.")

    def __attrs_post_init__(self) -> None:
        if self.price_range[0] > self.price_range[1]:
            raise ValueError(f"'price_range' must give its lower end first: {self.price_range}")
        if self.mesh is None and (self.problem or self.load_spread is not None):
            raise ValueError("'problem' and 'load_spread' need a 'mesh' of your own")
        if self.mesh is None and self.reference_refinements is None:
            object.__setattr__(self, "reference_refinements", _REFINEMENTS.get(self.pde, 6))


@lru_cache(maxsize=128)
def _prepared(
    family: Family, seed: int, refinements: int, cache: bool
) -> tuple[Problem, Reference]:
    problem = family(np.random.default_rng([seed, 0]))
    return problem, Reference.of(problem, refinements, cache)


@lru_cache
def _sample(family: Family, features: FeatureSet) -> tuple[Observation, int]:
    """A table of the family's shape, and its problems' dimension."""
    problem = family(np.random.default_rng(0))
    own = Indicators(problem.solution(problem.mesh))
    table = graph(own, features, scale=own.error_scale, price=1.0, progress=0.0, running=False)
    return table, problem.mesh.dimension


class AfemEnv:
    """The environment `afem`, in which each element of a mesh chooses whether to be refined.

    For a PDE of your own, subclass it and set `family` to a static method.
    """

    Settings = AfemSettings
    check_settings = tuple(
        {"reference_refinements": 2, "horizon": 2, "cache": False, "pool": 2} | variant
        for variant in ({}, {"pde": "elasticity", "features": "paper", "element_limit": 60})
    )
    family: Family | None = None
    frame_rate = 1.0

    def __init__(self, settings: AfemSettings, copies: int) -> None:
        self._settings = settings
        self._family, self.file_digest = type(self).family or FAMILIES[settings.pde], 0
        if settings.mesh is not None:
            self._family = own = OwnFamily.read(
                settings.mesh, settings.problem, settings.load_spread
            )
            self.file_digest = own.digest
        table, d = _sample(self._family, settings.features)
        self._par_rate, first = _PAR_RATE[d], len(table.copy)
        fitting = int(np.log2(_LARGEST_REFERENCE / first) / d)
        self._refinements = settings.reference_refinements or min(max(fitting, 1), 6)
        self._episodes: dict[int, Episode] = {}
        self._tables: list[Observation] = [table] * copies
        samples = first * 2 ** (d * self._refinements)
        elements = min(first * 4**settings.horizon, settings.element_limit)
        require_memory(
            copies * (_SAMPLE_BYTES * samples + _ELEMENT_BYTES * elements)
            + _ELEMENT_BYTES * samples,
            f"Refining {copies:,} meshes at once",
            "`copies`, `eval.copies`, env.element_limit or env.reference_refinements",
        )
        self._observation = stack_copies(self._tables)
        self.spec = EnvSpec(
            observation=Box(-np.inf, np.inf, self._observation.features.shape[1:], np.float32),
            action=Discrete(2),
            team=None,
            edge_features=1,
            horizon=settings.horizon,
            time_limit=False,  # the step is observed, so nothing follows the last
            signals=(*SIGNALS, "residual") if settings.features == "improved" else SIGNALS,
            metrics=METRICS,
            score="trade_off",
            score_meaning=(
                "The trade-off is the logarithm of the squared error, corrected for the number of "
                "elements. The first mesh scores 0, and each 0.3 lower is half the error "
                "at equal size."
            ),
            baselines=("uniform", "residual-dorfler"),
            lower_is_better=METRICS,
            shaper="spatial-max",
        )

    def episode(self, copy: int) -> Episode:
        """For oracles and pictures."""
        return self._episodes[copy]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        for copy, seed in seeds.items():
            self._start(copy, seed)
        self._observation = stack_copies(self._tables)
        return self._observation

    def step(self, actions: Array) -> Step:
        before = self._observation
        check_actions(self.spec, before, actions)
        episodes = [self._episodes[copy] for copy in range(len(self._tables))]
        firsts = np.cumsum([0, *map(len, episodes)])
        errors = _by_row(episodes)
        area = np.concatenate([episode.solution.mesh.volumes for episode in episodes])
        parents = []
        for copy, episode in enumerate(episodes):
            parent: Array = np.arange(len(episode))
            if before.running[copy]:
                parent = episode.advance(actions[firsts[copy] : firsts[copy + 1]] == 1)
                self._look(copy)
            parents.append(parent + firsts[copy])
        after = self._observation = stack_copies(self._tables)

        parent, elements = np.concatenate(parents), np.array([len(e) for e in episodes], float)
        signals = {
            "errors": errors,  # [rows, 4, fields]: maximum, mean, squared, energy
            "next_errors": _by_row(episodes),  # [next rows, 4, fields]
            "initial_errors": np.array([e.initial_errors for e in episodes]),  # [copies, 4, fields]
            "field_weights": np.array([e.weights for e in episodes]),  # [copies, fields]
            "area": area,  # [rows]
            "price": np.array([e.price for e in episodes]),  # [copies]
            "over_limit": elements > self._settings.element_limit,  # [copies]
        }
        if "residual" in self.spec.signals:
            signals["residual"] = np.concatenate(
                [e.indicators.residual for e in episodes]
            )  # [next rows, fields]
        totals = np.array([episode.total_errors() for episode in episodes]).T
        growth = elements / [episode.initial_size for episode in episodes]
        trade_off = np.log10(np.maximum(totals[2], 1e-30) * growth**self._par_rate)
        worst = np.array(
            [0 if on else e.worst_error() for e, on in zip(episodes, after.running, strict=True)],
            float,
        )
        return Step(
            observation=after,
            parent=parent,
            reward=local_rewards(signals, before, parent),
            terminated=before.running & ~after.running,
            truncated=np.zeros_like(after.running),
            signals=signals,
            metrics=dict(zip(METRICS, (elements, *totals, worst, trade_off), strict=True)),
        )

    def draw(self, copy: int) -> Array:
        from marl_env_afem.pictures import episode_picture  # matplotlib is slow to import

        return episode_picture(self._episodes[copy])

    def state(self) -> State:
        episodes = sorted(self._episodes.items())
        return {
            "episodes": [{"seed": e.seed, "marks": list(e.marks)} for _, e in episodes],
            "files": self.file_digest,
        }

    def restore(self, state: State) -> None:
        if state.get("files", 0) != self.file_digest:
            raise UsageError(
                f"{self._settings.mesh} or its problem has changed since the run began. "
                "Put it back, or start a new run with --init-from."
            )
        for copy, saved in enumerate(state["episodes"]):
            self._start(copy, saved["seed"])
            for marked in saved["marks"]:
                self._episodes[copy].advance(marked)
            self._look(copy)
        self._observation = stack_copies(self._tables)

    def _start(self, copy: int, seed: int) -> None:
        settings, first = self._settings, TRAINING_SEEDS[0]
        problem_seed = first + seed % settings.pool if seed >= first else seed
        prepared = _prepared(self._family, problem_seed, self._refinements, settings.cache)
        price = np.exp(np.random.default_rng([seed, 1]).uniform(*np.log(settings.price_range)))
        self._episodes[copy] = Episode(seed, *prepared, float(price))
        self._look(copy)

    def _look(self, copy: int) -> None:
        episode, settings = self._episodes[copy], self._settings
        steps = len(episode.marks)
        self._tables[copy] = graph(
            episode.indicators,
            settings.features,
            scale=episode.scale,
            price=episode.price,
            progress=steps / settings.horizon,
            running=steps == 0
            or (steps < settings.horizon and len(episode) <= settings.element_limit),
        )


def _by_row(episodes: list[Episode]) -> Array:
    return np.concatenate([episode.errors.swapaxes(0, 1) for episode in episodes])
