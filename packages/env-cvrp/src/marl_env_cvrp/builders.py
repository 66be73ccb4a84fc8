"""What builds an instance's first routes: a trained policy or a heuristic."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from attrs import frozen

import marl_core
from marl_core import Array, Context, NoSettings, Policy, UsageError
from marl_core.toolkit import read_policy
from marl_env_cvrp.construction import SHARED, Construction
from marl_env_cvrp.env import CvrpEnv, CvrpSettings
from marl_env_cvrp.heuristics import NearestNeighbour
from marl_env_cvrp.instances import MAX_FOR_POLICIES, Instance, Routes
from marl_env_cvrp.savings import savings_routes

SHIPPED, SAVINGS, NEAREST = "pomo-cvrp", "savings", "nearest-neighbour"
_EFFORT = 8 * 200**3  # rollouts × customers², which a policy's time follows
_LARGEST_AUGMENTED = 1_500
_LARGEST_USEFUL = 300  # customers, up to which the shipped policy often beats savings


def rollouts_for(customers: int) -> tuple[int, int]:
    """Starts and repeats: every start ×8 up to 200 customers, and then fewer."""
    repeats = 8 if customers <= _LARGEST_AUGMENTED else 1
    return max(_EFFORT // (repeats * customers**2), 1), repeats


def default_policy(instances: list[Instance], searches: bool) -> str:
    """A search makes up for a better start in less time than loading the policy takes."""
    if searches or not any(map(suits_shipped, instances)):
        return SAVINGS
    installed = [listing["name"] for listing in marl_core.list_components("policy")]
    return SHIPPED if SHIPPED in installed else SAVINGS


def suits_shipped(instance: Instance) -> bool:
    return instance.coordinates is not None and instance.customers <= _LARGEST_USEFUL


@frozen
class Builder:
    name: str
    policy: Policy | None = None  # None: the savings algorithm, which needs no coordinates
    regret: bool = False  # as in training, since an offer of regret affects the other choices
    note: str | None = None  # why it stands in for another

    @classmethod
    def named(cls, source: str | Path, scope: ExitStack | None = None) -> "Builder":
        if source == SAVINGS:
            return cls(SAVINGS)
        if source == NEAREST:
            spec = CvrpEnv(CvrpSettings(), 1).spec
            return cls(NEAREST, NearestNeighbour(NoSettings(), Context(spec=spec)))
        file = read_policy(source)
        if dict(file.env_spec.shared) != SHARED:
            raise UsageError(f"{source} was trained on '{file.env['name']}', and not for routing.")
        return cls(
            str(source), marl_core.load_policy(source, scope=scope), file.env.get("regret", True)
        )

    def for_instance(self, instance: Instance) -> "Builder":
        if self.policy and instance.coordinates is None:
            return Builder(SAVINGS, note="the file has no coordinates, so savings started")
        if self.policy and instance.customers > MAX_FOR_POLICIES:
            return Builder(SAVINGS, note="the file is too large for a policy, so savings started")
        return self

    def build(self, instance: Instance) -> Routes:
        if self.policy is None:
            return savings_routes(instance)
        work = Construction(1, instance.customers, *rollouts_for(instance.customers), self.regret)
        work.begin({0: instance}, {0: 0})
        rng, observation = np.random.default_rng(0), work.observe()
        memory: Array = np.zeros((len(observation.copy), self.policy.memory_size), np.float32)
        while observation.running[0]:
            actions, memory = self.policy.act(observation, memory, rng)
            work.advance(actions)
            observation = work.observe()
        return work.replay(0, work.best(0))[0]
