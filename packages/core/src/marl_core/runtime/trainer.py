"""One step of training, for every learner and environment."""

import attrs
import numpy as np

from marl_core.contracts.needs import needs_of
from marl_core.contracts.optional import MayLoseEpisodes, Previewing
from marl_core.contracts.plain_data import State
from marl_core.contracts.records import Array, Observation, Step
from marl_core.contracts.seeds import TRAINING_SEEDS, derive_seed
from marl_core.contracts.tables import as_transition
from marl_core.runtime import nan_checks
from marl_core.runtime.building import Parts
from marl_core.runtime.metrics import EpisodeTally, Means
from marl_core.storage import archive


class Trainer:
    """Moves data between the components. It knows nothing of files or clocks."""

    def __init__(self, parts: Parts) -> None:
        config = parts.config
        self.parts = parts
        self.step = 0
        self.episodes = 0
        self.lost_copies: set[int] = set()  # whose episodes `restore` could not bring back
        self._means = Means()
        self._optional_metrics = dict.fromkeys(parts.env.spec.optional_metrics, 0.0)
        self._reported_metrics: set[str] = set()  # the optional ones that some episode has given
        self._tally = EpisodeTally(config.copies, parts.env.spec)
        self._seeds = np.random.default_rng(derive_seed(config.seed, "episodes", parts.ranks.rank))
        self._lockstep = needs_of(config.learner.cls).lockstep
        self._env_label, self._learner_label = config.env.label, config.learner.label
        self._observation = self._reset(np.arange(config.copies))

    def preview(self) -> None:
        if isinstance(self.parts.learner, Previewing):
            self.parts.learner.preview(self._observation)

    def take_means(self) -> dict[str, float]:
        """The means of what training has logged on all ranks since the last call."""
        pooled, reported = Means(), set[str]()
        for totals, names in self.parts.ranks.gather((self._means.state(), self._reported_metrics)):
            pooled.merge(totals)
            reported |= names
        self._means = Means()
        absent = {f"train/{name}" for name in self._optional_metrics.keys() - reported}
        return {name: mean for name, mean in pooled.take().items() if name not in absent}

    def advance(self) -> None:
        """Act, step, shape, observe, update, and restart what has ended."""
        with self.parts.torch_generator:
            self._advance()

    def _advance(self) -> None:
        learner, observation = self.parts.learner, self._observation
        actions = learner.act(observation)
        nan_checks.require_finite(self._learner_label, {"action": actions})
        step = self.parts.env.step(actions)
        self.step += int(observation.running.sum())
        nan_checks.require_finite_step(self._env_label, step)
        for copy, metrics in self._tally.add(observation, step).items():
            if copy not in self.lost_copies:
                self._count_episode(metrics)
        self.lost_copies.clear()

        learner.observe(as_transition(observation, actions, self._shaped(observation, step)))
        stats = learner.update()
        nan_checks.require_finite_stats(self._learner_label, stats)
        self._means.add(stats)

        self._observation = step.observation
        waiting = ~step.observation.running
        if waiting.all() if self._lockstep else waiting.any():
            self._observation = self._reset(np.flatnonzero(waiting))

    def _count_episode(self, metrics: dict[str, float]) -> None:
        nan_checks.require_finite_stats(self._env_label, metrics)
        self._reported_metrics |= metrics.keys() & self._optional_metrics.keys()
        self._means.add(self._optional_metrics | metrics, "train/")
        self.episodes += 1

    def _shaped(self, observation: Observation, step: Step) -> Step:
        for choice, shaper in zip(self.parts.config.shapers or (), self.parts.shapers, strict=True):
            reward, stats = shaper.shape(observation, step)
            nan_checks.require_finite(choice.label, {"reward": reward})
            nan_checks.require_finite_stats(choice.label, stats)
            self._means.add(stats)
            step = attrs.evolve(step, reward=reward)
        return step

    def _reset(self, copies: Array) -> Observation:
        seeds = self._seeds.integers(*TRAINING_SEEDS, size=len(copies))
        observation = self.parts.env.reset(dict(zip(copies.tolist(), seeds.tolist(), strict=True)))
        nan_checks.require_finite_observation(self._env_label, observation)
        return observation

    def state(self) -> State:
        parts = self.parts
        learner = parts.learner.state()
        # A bad gradient spoils the weights one update before any loss shows it.
        nan_checks.require_finite(self._learner_label, archive.flatten(learner)[1])
        return {
            "step": self.step,
            "episodes": self.episodes,
            "means": self._means.state(),
            "reported_metrics": sorted(self._reported_metrics),
            "tally": self._tally.state(),
            "seeds": self._seeds.bit_generator.state,
            "observation": attrs.asdict(self._observation),
            "env": parts.env.state(),
            "shapers": [shaper.state() for shaper in parts.shapers],
            "buffer": None if parts.buffer is None else parts.buffer.state(),
            "learner": learner,
            "torch_generator": parts.torch_generator.state(),
        }

    def restore(self, state: State) -> None:
        parts = self.parts
        self.step, self.episodes = state["step"], state["episodes"]
        self._means.restore(state["means"])
        self._reported_metrics = set(state["reported_metrics"])
        self._tally.restore(state["tally"])
        self._seeds.bit_generator.state = state["seeds"]
        self._observation = Observation(**state["observation"])
        parts.env.restore(state["env"])
        if isinstance(parts.bare_env, MayLoseEpisodes):
            self.lost_copies = set(parts.bare_env.lost_copies)
        for shaper, saved in zip(parts.shapers, state["shapers"], strict=True):
            shaper.restore(saved)
        if parts.buffer is not None:
            parts.buffer.restore(state["buffer"])
        parts.learner.restore(state["learner"])
        parts.torch_generator.restore(state["torch_generator"])
