"""Playing a policy for whole episodes, on the environment's own reward."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from marl_core.contracts.protocols import Env, Policy
from marl_core.contracts.records import Array, EnvSpec
from marl_core.contracts.torch_generator import TorchGenerator
from marl_core.runtime import nan_checks
from marl_core.runtime.metrics import EpisodeTally
from marl_core.runtime.recording import Recorder

_USUAL_MEANINGS = {
    "return": "The return is the sum of all agents' rewards over an episode.",
    "success": "Success is the share of episodes in which the task was solved at some step.",
}


@frozen(kw_only=True)
class Evaluation:
    """The scores of a policy, for each episode and on average."""

    per_episode: list[dict[str, float]]
    seeds: list[int]
    cut_off: int  # episodes stopped at the step limit, and scored as they stood
    score_meaning: str = ""  # a sentence on the environment's score
    privileged: bool = False  # the policy could look inside the environment
    # The environment's settings that came from the policy and aren't defaults, by dotted key.
    inherited: dict[str, Any] = field(factory=dict)

    @property
    def episodes(self) -> int:
        return len(self.per_episode)

    @property
    def metrics(self) -> dict[str, float]:
        """Each metric's mean."""
        return {name: statistics.fmean(values) for name, values in self._columns().items()}

    @property
    def standard_errors(self) -> dict[str, float]:
        """Of those means, over episodes. A single episode gives none."""
        return {
            name: statistics.stdev(values) / math.sqrt(len(values))
            for name, values in self._columns().items()
            if len(values) > 1
        }

    def _columns(self) -> dict[str, list[float]]:
        columns: dict[str, list[float]] = {}
        for episode in self.per_episode:
            for name, value in episode.items():
                columns.setdefault(name, []).append(value)
        return columns


def play_episodes(
    env: Env,
    policy: Policy,
    seeds: Sequence[int],
    *,
    copies: int,
    max_steps: int,
    env_label: str,
    recorder: Recorder | None = None,
    watch: Callable[[Env], None] = lambda env: None,
) -> Evaluation:
    """One episode for each seed, in waves of `copies`, which is at most their number."""
    rng, torch_generator = np.random.default_rng(seeds[0]), TorchGenerator(seeds[0])
    origin = f"{env_label} in evaluation"
    episodes: list[dict[str, float]] = []
    cut_off = 0
    for first in range(0, len(seeds), copies):
        wave = dict(enumerate(seeds[first : first + copies]))
        observation = env.reset(wave)
        nan_checks.require_finite_observation(origin, observation)
        memory: Array = np.zeros((len(observation.copy), policy.memory_size), np.float32)
        tally = EpisodeTally(copies, env.spec)
        ended: dict[int, dict[str, float]] = {}
        if recorder:
            recorder.begin(first, wave, observation)
        watch(env)
        for _ in range(env.spec.horizon or max_steps):
            with torch_generator:
                actions, memory = policy.act(observation, memory, rng)
            nan_checks.require_finite("the policy in evaluation", {"action": actions})
            step = env.step(actions)
            nan_checks.require_finite_step(origin, step)
            ended |= tally.add(observation, step)
            if recorder:
                recorder.add(observation, actions, step)
            watch(env)
            observation, memory = step.observation, memory[step.parent]
            if wave.keys() <= ended.keys():
                break
        cut_off += len(wave.keys() - ended.keys())
        episodes += [ended.get(copy) or tally.close(copy, step) for copy in wave]
        if recorder:
            recorder.end()
    for metrics in episodes:
        nan_checks.require_finite_stats(origin, metrics)
    for name in env.spec.optional_metrics:
        if any(name in metrics for metrics in episodes):
            episodes = [metrics | {name: metrics.get(name, 0.0)} for metrics in episodes]
    return Evaluation(
        per_episode=episodes, seeds=list(seeds), cut_off=cut_off, score_meaning=_meaning(env.spec)
    )


def _meaning(spec: EnvSpec) -> str:
    return spec.score_meaning or _USUAL_MEANINGS.get(spec.score, "")
