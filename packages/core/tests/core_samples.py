"""Small, correct components in NumPy, so that core is tested with no plugin installed."""

import json
from copy import deepcopy

import attrs
import numpy as np

import marl_core
from marl_core import Episodes, Needs, Rollouts, Transitions, setting
from marl_core.contracts.tables import rows_of
from marl_core.testing import ToyEnv
from marl_core.toolkit import select_copy, stack_copies


class LinearPolicy:
    memory_size = 0

    def __init__(self, weights, spec):
        self.weights, self.space = weights, spec.action

    def act(self, observation, memory, rng):
        return self.scaled(observation.features @ self.weights), memory

    def scaled(self, unit):
        low, high = self.space.low, self.space.high
        return (low + (high - low) * (unit + 1) / 2).clip(low, high).astype(np.float32)

    def state(self):
        return {"weights": self.weights}


class Reinforce:
    """A linear Gaussian policy that follows the gradient of its immediate reward."""

    needs = Needs(actions="continuous")

    @attrs.frozen
    class Settings:
        rate: float = setting(0.03, "Step size.", attrs.validators.ge(0))

    def __init__(self, settings, context, buffer):
        self.rate, self.context = settings.rate, context
        self.rng = np.random.default_rng(context.seed)
        self.weights = np.zeros((*context.spec.observation.shape, *context.spec.action.shape))
        self.baseline = 0.0

    def act(self, observation):
        mean = observation.features @ self.weights
        self.noise = self.rng.standard_normal(mean.shape)
        return LinearPolicy(self.weights, self.context.spec).scaled(mean + 0.3 * self.noise)

    def observe(self, transition):
        self.transition = transition

    def update(self):
        seen = self.transition.observation
        reward = self.transition.reward[seen.acting]
        credit = (reward - self.baseline)[:, None] * self.noise[seen.acting] / 0.3
        self.weights += self.rate * seen.features[seen.acting].T @ credit / len(reward)
        self.baseline += 0.05 * (reward.mean() - self.baseline)
        return {"reward": reward.mean()}

    def can_save(self):
        return True

    def policy(self):
        return LinearPolicy(self.weights.copy(), self.context.spec)

    def adopt(self, policy):
        self.weights = policy.weights.copy()

    @staticmethod
    def load_policy(settings, context, state):
        return LinearPolicy(state["weights"], context.spec)

    def state(self):
        rng = self.rng.bit_generator.state
        return {"weights": self.weights.copy(), "baseline": self.baseline, "rng": rng}

    def restore(self, state):
        self.weights, self.baseline = state["weights"].copy(), state["baseline"]
        self.rng.bit_generator.state = state["rng"]


class Lockstep(Reinforce):
    """Saves only between rounds of episodes, as a learner with a live graph must."""

    needs = Needs(actions="continuous", lockstep=True)
    defaults = {"copies": 4}
    check_steps = 4000
    transition = None

    def can_save(self):
        return self.transition is None or not self.transition.next_observation.running.any()


class Smoothed:
    """A shaper with memory: each reward, plus a trace of its own copy's earlier ones."""

    def __init__(self, settings, context):
        self.trace = np.zeros(context.copies)

    def shape(self, observation, step):
        self.trace = 0.5 * self.trace + np.bincount(observation.copy, step.reward)
        return step.reward + self.trace[observation.copy] * observation.acting, {
            "trace": self.trace[0]
        }

    def state(self):
        return {"trace": self.trace}

    def restore(self, state):
        self.trace = state["trace"]


class Doubled:
    """A wrapper that doubles rewards."""

    def __init__(self, settings, env):
        self.env, self.spec = env, env.spec
        self.reset, self.state, self.restore = env.reset, env.state, env.restore

    def step(self, actions):
        step = self.env.step(actions)
        return attrs.evolve(step, reward=2 * step.reward)


class StepList:
    """A buffer that keeps each copy's step as a table of its own."""

    kind = "transitions"

    def __init__(self, settings, context):
        self.rng = np.random.default_rng(context.seed)
        self.items, self.open = [], [[] for _ in range(context.copies)]

    def add(self, transition):
        for copy in np.flatnonzero(transition.observation.running):
            self.keep(copy, deepcopy(self.split(transition, copy)))

    def keep(self, copy, step):
        self.items.append([step])

    def split(self, table, copy):
        rows = rows_of(table.observation, copy)
        return {
            "observation": attrs.asdict(select_copy(table.observation, copy)),
            "next_observation": attrs.asdict(select_copy(table.next_observation, copy)),
            "action": table.action[rows],
            "reward": table.reward[rows].astype(np.float32),
            "parent": table.parent[rows_of(table.next_observation, copy)] - rows.start,
            "terminated": table.terminated[copy : copy + 1],
            "truncated": table.truncated[copy : copy + 1],
            "extras": {name: data[rows] for name, data in table.extras.items()},
        }

    def __len__(self):
        return len(self.items)

    def joined(self, keys):
        steps = [step for key in keys for step in self.items[key]]
        starts = np.cumsum([0] + [len(step["reward"]) for step in steps])
        fields = {
            name: stack_copies([marl_core.Observation(**step[name]) for step in steps])
            for name in ("observation", "next_observation")
        }
        for name in ("action", "reward", "terminated", "truncated"):
            fields[name] = np.concatenate([step[name] for step in steps])
        fields["parent"] = np.concatenate([s["parent"] + starts[i] for i, s in enumerate(steps)])
        extras = {
            name: np.concatenate([s["extras"][name] for s in steps]) for name in steps[0]["extras"]
        }
        return fields | {"extras": extras}

    def sample(self, size):
        keys = self.rng.integers(len(self), size=size)
        return Transitions(**self.joined(keys), keys=keys, weights=np.ones(size, np.float32))

    def prioritise(self, keys, errors):
        pass

    def state(self):
        return {"items": self.items, "open": self.open, "rng": self.rng.bit_generator.state}

    def restore(self, state):
        self.items, self.open = state["items"], state["open"]
        self.rng.bit_generator.state = state["rng"]


class EpisodeList(StepList):
    kind = "episodes"

    def keep(self, copy, step):
        self.open[copy].append(step)
        if step["terminated"] | step["truncated"]:
            self.items.append(self.open[copy])
            self.open[copy] = []

    def sample(self, size):
        keys = self.rng.integers(len(self.items), size=size)
        lengths = np.array([len(self.items[key]) for key in keys])
        return Episodes(
            **self.joined(keys), lengths=lengths, keys=keys, weights=np.ones(size, np.float32)
        )


class RolloutList(StepList):
    kind = "rollouts"

    def sample(self, size):
        fields = self.joined(self.rng.integers(len(self), size=size))
        reward = fields["reward"]
        return Rollouts(**fields, advantage=reward - fields["extras"]["value"], value_target=reward)


CLASSES = (ToyEnv, Reinforce, Lockstep, Smoothed, Doubled)


def train(out, **arguments):
    """A short run on the toy, with anything replaced that the caller gives."""
    settings = {"eval.every": 100, "log_every": 40, **arguments.pop("settings", {})}
    usual = {"env": ToyEnv, "learner": Reinforce, "steps": 300, "progress": False}
    return marl_core.run(out=out, settings=settings, **usual | arguments)


def resume(folder, **arguments):
    return marl_core.resume(folder, progress=False, **{"components": CLASSES} | arguments)


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def outcome(folder):
    """All that must be the same in two runs that are the same."""
    policies = [(folder / f"{name}.safetensors").read_bytes() for name in ("policy", "best")]
    return policies, [
        {k: v for k, v in line.items() if not k.endswith("seconds")} for line in metrics(folder)
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}
