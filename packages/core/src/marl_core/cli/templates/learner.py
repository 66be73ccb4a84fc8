"""REINFORCE with a linear policy."""

from typing import Any, ClassVar

import numpy as np
from attrs import frozen
from attrs.validators import ge, gt, le
from gymnasium.spaces import Discrete

from marl_core import (
    Array,
    Context,
    Needs,
    Observation,
    Policy,
    State,
    Stats,
    Transition,
    UsageError,
    setting,
)


def inputs_of(observation: Observation) -> Array:
    """[rows, features + 1]; the last is 1, for a bias."""
    return np.column_stack([observation.features, np.ones(len(observation.copy))])


class LinearPolicy:
    """Plays the best legal action. It is all that evaluation and `load_agent` need."""

    memory_size = 0

    def __init__(self, weights: Array) -> None:
        self.weights = weights  # [features + 1, actions]

    def logits(self, observation: Observation) -> Array:
        logits: Array = inputs_of(observation) @ self.weights
        return logits if observation.mask is None else np.where(observation.mask, logits, -1e9)

    def act(
        self, observation: Observation, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return self.logits(observation).argmax(axis=1), memory

    def state(self) -> State:
        return {"weights": self.weights}


class MyLearner:
    """Each agent keeps a fading trace of ∇ log π, which its rewards then strengthen."""

    needs = Needs(actions="discrete", team="fixed", fixed_sizes=True)
    defaults: ClassVar[dict[str, Any]] = {"copies": 16}
    check_settings = ({"discount": 0.2, "batch_steps": 20},)  # enough for the contract's toy
    check_steps = 3_000

    @frozen
    class Settings:
        discount: float = setting(
            0.95, "Discount factor (gamma), by which a trace fades.", ge(0), le(1)
        )
        batch_steps: int = setting(500, "Number of steps between updates.", ge(1))
        step_size: float = setting(0.3, "Distance that an update moves the weights.", gt(0))

    def __init__(self, settings: Settings, context: Context, buffer: None) -> None:
        spec = context.spec
        assert isinstance(spec.action, Discrete)
        shape = (spec.observation.shape[0] + 1, int(spec.action.n))
        self.settings, self.rng = settings, np.random.default_rng(context.seed)
        self.weights: Array = np.zeros(shape)
        self.gradient: Array = np.zeros(shape)
        self.traces: Array = np.zeros((context.copies * (spec.team or 1), *shape))
        self.steps = 0  # since the last update

    def act(self, observation: Observation) -> Array:
        logits = self.policy().logits(observation)
        return np.asarray((logits + self.rng.gumbel(size=logits.shape)).argmax(axis=1))

    def observe(self, transition: Transition) -> None:
        before, after = transition.observation, transition.next_observation
        logits = self.policy().logits(before)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        surprise = np.eye(odds.shape[1])[transition.action] - odds / odds.sum(axis=1, keepdims=True)
        surprise *= before.acting[:, None]
        traces = self.traces + inputs_of(before)[:, :, None] * surprise[:, None]
        self.gradient = self.gradient + np.tensordot(transition.reward, traces, 1)
        self.traces = self.settings.discount * traces * after.running[after.copy, None, None]
        self.steps += int(before.running.sum())

    def update(self) -> Stats:
        if self.steps < self.settings.batch_steps:
            return {}
        norm = float(np.linalg.norm(self.gradient))
        # A new array, so that the policies already handed out keep theirs.
        self.weights = self.weights + self.settings.step_size * self.gradient / (norm or 1)
        self.gradient, self.steps = np.zeros_like(self.gradient), 0
        return {"gradient_norm": norm}

    def can_save(self) -> bool:
        return True

    def policy(self) -> LinearPolicy:
        return LinearPolicy(self.weights)

    def adopt(self, policy: Policy) -> None:
        if not isinstance(policy, LinearPolicy):
            raise UsageError("This learner can start only from a policy of its own.")
        self.weights = policy.weights

    @staticmethod
    def load_policy(settings: Any, context: Context, state: State) -> LinearPolicy:
        return LinearPolicy(state["weights"])

    def state(self) -> State:
        return {
            "weights": self.weights,
            "gradient": self.gradient,
            "traces": self.traces,
            "steps": self.steps,
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.weights, self.gradient = state["weights"], state["gradient"]
        self.traces, self.steps = state["traces"], state["steps"]
        self.rng.bit_generator.state = state["rng"]
