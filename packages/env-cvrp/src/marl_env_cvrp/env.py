"""The environment: a copy is an instance, and a row is one rollout from one first customer."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from attrs import evolve, frozen
from attrs.validators import ge, gt, le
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
from marl_env_cvrp import generators
from marl_env_cvrp.construction import FEATURES, SHARED, Construction, horizon
from marl_env_cvrp.instance_sets import load_set
from marl_env_cvrp.instances import MAX_CAPACITY, MAX_FOR_POLICIES, Instance, Routes

log = logging.getLogger(__name__)

METRICS = ("cost", "mean_cost", "regrets")
_LONGEST_ROUND_TRIP = 2 * 2**0.5


@frozen(kw_only=True)
class CvrpSettings:
    """Settings of the environment `cvrp`."""

    generator: Literal["uniform", "varied"] = setting(
        "uniform",
        "Instance generator: the POMO paper's, or one like the X set's.",
        supersedes=("files", "capacity"),
    )
    files: str | None = setting(
        None,
        "A folder of .vrp files or an .npz file, in place of a generator.",
        supersedes=("capacity", "route_limit", "service_time"),
    )
    customers: int = setting(
        20,
        "Number of customers in a generated instance.",
        ge(1),
        le(MAX_FOR_POLICIES),
        supersedes=("min_customers", "files"),
    )
    min_customers: int | None = setting(
        None,
        "Least number of customers; sizes are drawn from this to `customers`.",
        ge(1),
        supersedes=("files",),
    )
    capacity: int | None = setting(
        None,
        "Vehicle capacity of uniform instances; unset means the usual one for their size.",
        ge(generators.LARGEST_UNIFORM_DEMAND),
        le(MAX_CAPACITY),
    )
    route_limit: float | None = setting(
        None, "Limit on a route's length plus its service times.", gt(0)
    )
    service_time: float = setting(
        0.0, "Service time at each customer, which counts only toward the route limit.", ge(0)
    )
    starts: int = setting(
        100, "Greatest number of first customers, each of which has its own rollouts.", ge(1)
    )
    repeats: int = setting(
        1, "Number of rollouts from each start. POMO turns 8 into ×8 augmentation.", ge(1), le(4096)
    )
    regret: bool = setting(True, "Offer the action that undoes the latest pick.")
    keep_coordinates: bool | None = setting(
        None, "Show coordinates as they are, as in the papers; unset, they fill the unit square."
    )

    def __attrs_post_init__(self) -> None:
        if (self.min_customers or 0) > self.customers:
            raise ValueError("'min_customers' must not be above 'customers'")
        if self.capacity and (self.files or self.generator != "uniform"):
            raise ValueError("'capacity' is for uniform instances; the others bring their own")
        if self.files and (self.route_limit or self.service_time):
            raise ValueError("'files' bring their own 'route_limit' and 'service_time'")
        if self.service_time and not self.route_limit:
            raise ValueError("'service_time' counts only toward a 'route_limit', so set one")
        least = _LONGEST_ROUND_TRIP + self.service_time
        if self.route_limit and self.route_limit < least:
            raise ValueError(
                f"'route_limit' must be at least {least + 5e-4:.3f}, to reach any customer"
            )


class CvrpEnv:
    """The environment `cvrp`, which builds capacitated vehicle routes one stop at a time."""

    Settings = CvrpSettings
    check_settings = (
        {"customers": 6, "repeats": 2, "route_limit": 3.5, "service_time": 0.5},
        {"generator": "varied", "customers": 9, "min_customers": 1, "starts": 4},
        {"customers": 4, "regret": False},
    )
    frame_rate = 6.0

    def __init__(self, settings: CvrpSettings, copies: int) -> None:
        self._settings = settings
        known = load_set(Path(settings.files)) if settings.files else []
        self._files, self._best_known = [one for one, _ in known], [cost for _, cost in known]
        metrics = (*METRICS, "gap") if known and all(self._best_known) else METRICS
        if any(self._best_known) and not all(self._best_known):
            log.warning(
                "Only some instances in %s have a solution, so no gap is given.", settings.files
            )
        self.episode_count, self.file_digest = len(known) or None, self._digest()
        largest = max((file.customers for file in self._files), default=settings.customers)
        rollouts = min(settings.starts, largest) * settings.repeats
        require_memory(
            copies * largest * (16 * largest + 12 * rollouts),
            f"Routing {copies:,} copies of {largest:,} customers with {rollouts:,} rollouts",
            "`copies`, `eval.copies` or `env.starts`",
        )
        self._work = Construction(
            copies,
            largest,
            settings.starts,
            settings.repeats,
            settings.regret,
            not settings.keep_coordinates,
        )
        self._seeds: dict[int, int] = {}
        self._observation = self._work.observe()
        self.spec = EnvSpec(
            observation=Box(0, MAX_FOR_POLICIES, (len(FEATURES),), np.float32),
            action=Discrete(MAX_FOR_POLICIES + 2),  # so that a policy serves every size
            team=None,
            masked=True,
            shared=SHARED,
            horizon=horizon(largest, settings.regret),
            time_limit=False,
            metrics=metrics,
            score="cost",
            score_meaning=(
                "The cost is the total length of the routes in an instance's best rollout."
            ),
            baselines=("nearest-neighbour", "savings"),
            lower_is_better=tuple(name for name in metrics if name != "regrets"),
        )

    def instance(self, seed: int) -> Instance:
        """The one that an episode with this seed has."""
        settings, rng = self._settings, np.random.default_rng(seed)
        if self._files:
            return evolve(self._files[self._file_of(seed)])  # a copy, which caches distances apart
        size = settings.customers
        if settings.min_customers:
            size = int(rng.integers(settings.min_customers, size, endpoint=True))
        if settings.generator == "uniform":
            instance = generators.uniform(rng, size, settings.capacity)
        else:
            instance = generators.varied(rng, size)
        if not settings.route_limit:
            return instance
        service = np.append(0, np.full(size, settings.service_time))
        return evolve(instance, route_limit=settings.route_limit, service=service)

    def _file_of(self, seed: int) -> int:
        count = len(self._files)
        return seed if seed < count else int(np.random.default_rng(seed).integers(count))

    def routes(self, copy: int, row: int | None = None) -> Routes:
        """A rollout's routes so far; by default the best one's. `row` counts within the copy."""
        return self._work.replay(copy, self._work.best(copy) if row is None else row)[0]

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        self._seeds |= seeds
        self._work.begin({copy: self.instance(seed) for copy, seed in seeds.items()}, self._seeds)
        self._observation = self._work.observe()
        return self._observation

    def step(self, actions: Array) -> Step:
        before = self._observation
        check_actions(self.spec, before, actions)
        self._work.advance(actions)
        after = self._observation = self._work.observe()
        ended = before.running & ~after.running
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=np.where(before.active & ~after.active, -self._work.tours.cost.ravel(), 0.0),
            terminated=ended,
            truncated=np.zeros_like(ended),
            metrics=self._metrics()
            if ended.any()
            else dict.fromkeys(self.spec.metrics, np.zeros(len(ended))),
        )

    def _metrics(self) -> dict[str, Array]:
        cost, started = self._work.tours.cost, self._work.started()
        metrics = {
            "cost": cost.min(axis=1, where=started, initial=np.inf),
            "mean_cost": cost.mean(axis=1, where=started),
            "regrets": self._work.tours.regrets.mean(axis=1, where=started),
        }
        if "gap" in self.spec.metrics:
            known = [
                self._best_known[self._file_of(self._seeds[copy])] for copy in range(len(cost))
            ]
            metrics["gap"] = metrics["cost"] / np.array(known) - 1
        return metrics

    def draw(self, copy: int) -> Array:
        from marl_env_cvrp.pictures import episode_picture  # matplotlib is slow to import

        return episode_picture(self._work, copy)

    def state(self) -> State:
        return {
            "seeds": [seed for _, seed in sorted(self._seeds.items())],
            "tours": [array.copy() for array in self._work.tours],
            "files": self.file_digest,
        }

    def restore(self, state: State) -> None:
        if state["files"] != self.file_digest:
            self._files = list(map(_as_format_1_rounded, self._files, self._best_known))
            self.file_digest = self._digest()
        if state["files"] != self.file_digest:
            raise UsageError(
                f"The instances in {self._settings.files} have changed since the run began. "
                "Put them back, or start a new run with --init-from."
            )
        self.reset(dict(enumerate(state["seeds"])))
        for array, saved in zip(self._work.tours, state["tours"], strict=True):
            array[...] = saved
        self._observation = self._work.observe()

    def _digest(self) -> int:
        crc = 0
        for file in self._files:
            limits = [file.capacity, file.route_limit, file.rounding == "nearest"]
            for part in (limits, file.demands, file.service, file.coordinates, file.weights):
                if part is not None:
                    crc = zlib.crc32(np.asarray(part, float).tobytes(), crc)
        return crc


def _as_format_1_rounded(instance: Instance, best_known: float | None) -> Instance:
    """A run keeps its task. Format 1 rounded decimals too, where near legs hardly changed."""
    if best_known or instance.weights is not None or instance.rounding != "none":
        return instance
    assert instance.coordinates is not None
    distances = evolve(instance).distances
    legs = distances.min(axis=1, where=distances > 0, initial=distances.max())
    whole = not (instance.coordinates % 1).any() and np.ptp(instance.coordinates, axis=0).max() > 1
    slight = np.abs(np.floor(legs + 0.5) - legs).sum() <= 0.1 * legs.sum()
    return evolve(instance, rounding="nearest") if whole or slight else instance
