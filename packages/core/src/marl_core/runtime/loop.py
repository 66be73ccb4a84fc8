"""The one training loop: steps, with logging, evaluation and saving in between."""

import logging
import math
import time
from collections.abc import Callable
from typing import cast

import attrs
import numpy as np

from marl_core.config.resolve import imports_module
from marl_core.contracts.errors import NonFiniteError, brief, explaining_failures
from marl_core.contracts.optional import CountsUpdates
from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Policy
from marl_core.contracts.records import Context, EnvSpec
from marl_core.contracts.results import RunResult, Status
from marl_core.contracts.seeds import VALIDATION, episode_seeds
from marl_core.plugins.registry import Registry
from marl_core.plugins.versions import versions_of
from marl_core.runtime import notices
from marl_core.runtime.building import Parts, build_shapers
from marl_core.runtime.episodes import play_episodes
from marl_core.runtime.progress_bar import Progress
from marl_core.runtime.trainer import Trainer
from marl_core.storage import archive, run_folder
from marl_core.storage.locks import Claim
from marl_core.storage.policy_files import PolicyFile, spec_state
from marl_core.storage.run_folder import MetricsLog

log = logging.getLogger(__name__)

Callback = Callable[[dict[str, float]], object]
"""Is given each line of metrics. As in Stable-Baselines3, returning False stops the run."""


@attrs.define
class _Scores:
    """What evaluation has found so far."""

    latest: dict[str, float] = attrs.Factory(dict)
    latest_step: int | None = None
    cut_off: int = 0  # episodes of the latest
    best: float | None = None
    best_file: State | None = None


class Loop:
    """A run, new or from its checkpoint. Building one writes nothing.

    Of several ranks, the first evaluates and writes. They meet wherever the learner can save.
    """

    def __init__(self, registry: Registry, parts: Parts, checkpoint: State | None = None) -> None:
        self._registry, self._parts, self._config = registry, parts, parts.config
        components = [choice.component for choice in parts.config.choices]
        self._plugins = {c.package: c.version for c in components if c.package}
        self._versions = versions_of(self._plugins)
        self._trainer = trainer = Trainer(parts)
        if checkpoint:
            trainer.restore([checkpoint["trainer"], *checkpoint["other_ranks"]][parts.ranks.rank])
        else:
            trainer.preview()
        past = checkpoint or {
            "metrics": None,
            "scores": {},
            "reported": -1,
            "seconds": 0.0,
            "initial_checksum": archive.checksum(parts.learner.policy().state()),
            "restarts": [],
        }
        self._position, self._scores = past["metrics"], _Scores(**past["scores"])
        self._reported: int = past["reported"]
        self._started: float = time.monotonic() - past["seconds"]
        self._initial_checksum: int | None = past["initial_checksum"]
        self._restarts: list[int] = past["restarts"]  # the steps at which episodes were lost
        self._count()
        if parts.ranks.sum(len(trainer.lost_copies))[0] and self._step < self._config.steps:
            self._restarts = sorted({*self._restarts, self._step})
            log.warning("%s", notices.restarted(self._restarts))
        self._spec = _policy_spec(parts, self._scores)

    def run(
        self,
        claim: Claim,
        should_stop: Callable[[], bool],
        progress: Progress,
        callback: Callback | None = None,
    ) -> RunResult:
        """On the first rank."""
        trainer, config = self._trainer, self._config
        self._claim, self._metrics = claim, MetricsLog(claim, self._position)
        result = self._save("running")
        self._metrics.rewind()
        self._registry.notify("marl_run_started", folder=claim.path, config=config, step=self._step)
        try:
            with explaining_failures(), progress.showing(config, claim.path, self._step):
                while True:
                    if self._parts.learner.can_save():
                        self._count()
                        line = self._report(progress)
                        dismissed = bool(callback and line and _says_stop(callback(line)))
                        if status := self._agree(
                            should_stop() or dismissed, time.monotonic() >= self._next_save
                        ):
                            result = self._save(status)
                            if status != "running":
                                break
                    trainer.advance()
                    progress.advance(max(self._step, trainer.step))
        except Exception as error:
            result = attrs.evolve(result, folder=claim.path, status="failed", error=brief(error))
            run_folder.write_summary(claim.anchor, result)
            if isinstance(error, NonFiniteError):
                raise NonFiniteError(
                    f"{error}, at step {max(self._step, trainer.step):,}. The run has stopped; "
                    f"{claim.path} keeps its last good checkpoint, from step {result.step:,}."
                ) from error
            raise
        finally:
            if result.status != "running":
                self._registry.notify(
                    "marl_run_ended", result=result, components=self._registry.trusted
                )
        return self._parts.ranks.gather(result)[0]

    def follow(self, should_stop: Callable[[], bool]) -> RunResult:
        """On every other rank, which only joins in what `run` needs of them all."""
        trainer, ranks = self._trainer, self._parts.ranks
        ranks.gather(trainer.state())
        while True:
            if self._parts.learner.can_save():
                self._count()
                if any(self._due()):
                    trainer.take_means()
                if status := self._agree(should_stop(), False):
                    ranks.gather(trainer.state())
                    if status != "running":
                        return cast("RunResult", ranks.gather(None)[0])
            trainer.advance()

    def _count(self) -> None:
        totals = self._parts.ranks.sum(self._trainer.step, self._trainer.episodes)
        self._step, self._episodes = map(int, totals)

    def _agree(self, stop: bool, save: bool) -> Status | None:
        """The status to save with now, if any rank has a reason to."""
        stops, saves = self._parts.ranks.sum(stop, save)
        if self._step >= self._config.steps:
            return "finished"
        return "interrupted" if stops else "running" if saves else None

    def _due(self) -> tuple[bool, bool]:
        """Whether to log and to evaluate: a multiple of their intervals, or an end, has passed."""
        config, step, before = self._config, self._step, self._reported
        self._reported = step
        evaluate = step // config.eval.every > before // config.eval.every or any(
            before < end <= step for end in config.ends
        )
        return step // config.log_every > before // config.log_every, evaluate

    def _report(self, progress: Progress) -> dict[str, float] | None:
        logs, evaluates = self._due()
        if not (logs or evaluates):
            return None
        values = self._trainer.take_means() | (self._evaluate() if evaluates else {})
        line = {"step": self._step, "seconds": self._seconds(), "episodes": self._episodes}
        line |= {name: value for name, value in values.items() if name not in line}
        self._metrics.append(line)
        self._registry.notify("marl_metrics", folder=self._claim.path, line=dict(line))
        progress.report(line, self._spec.score)
        return line

    def _evaluate(self) -> dict[str, float]:
        config, spec, scores = self._config, self._spec, self._scores
        policy = self._parts.learner.policy()
        evaluation = play_episodes(
            self._parts.eval_env,
            policy,
            episode_seeds(config.eval.seed, config.eval.episodes, VALIDATION),
            copies=min(config.eval.copies, config.eval.episodes),
            max_steps=config.eval.max_steps,
            env_label=config.env.label,
        )
        once_given = {name: 0.0 for name in spec.optional_metrics if name in scores.latest}
        scores.latest, scores.latest_step = once_given | evaluation.metrics, self._step
        scores.cut_off = evaluation.cut_off
        score = scores.latest[spec.score]
        sign = -1 if spec.score in spec.lower_is_better else 1
        if scores.best is None or sign * score >= sign * scores.best:
            scores.best, scores.best_file = score, self._policy_file(policy)

        values = {f"eval/{name}": value for name, value in scores.latest.items()}
        if evaluation.cut_off:
            values["eval/cut_off"] = evaluation.cut_off
        extra = self._registry.notify(
            "marl_evaluation",
            folder=self._claim.path,
            step=self._step,
            policy=policy,
            make_env=self._parts.make_eval_env,
            make_shapers=lambda copies: build_shapers(
                config.shapers or (), lambda _: Context(spec=spec, copies=copies)
            ),
        )
        return values | {k: v for k, v in extra.items() if k not in values and math.isfinite(v)}

    def _policy_file(self, policy: Policy) -> State:
        file = PolicyFile(
            step=self._step,
            learner=self._config.learner.to_table(),
            env=self._config.env.to_table(),
            eval_env=self._config.eval.env,
            wrappers=[wrapper.to_table() for wrapper in self._config.wrappers],
            shapers=[shaper.to_table() for shaper in self._config.shapers or ()],
            spec=spec_state(self._spec),
            policy=policy.state(),
        )
        return attrs.asdict(file, recurse=False)

    def _save(self, status: Status) -> RunResult:
        """Commit the checkpoint, then bring the other files into line with it."""
        path, scores, spec = self._claim.anchor, self._scores, self._spec
        layer, seconds = self._config.to_layer(), self._seconds()
        first, *others = self._parts.ranks.gather(self._trainer.state())
        checkpoint = {
            "config": layer,
            "trainer": first,
            "other_ranks": others,
            "scores": attrs.asdict(scores, recurse=False),
            "metrics": self._metrics.position(),
            "reported": self._reported,
            "seconds": seconds,
            "initial_checksum": self._initial_checksum,
            "restarts": self._restarts,
            "plugins": self._plugins,
            "versions": self._versions,
        }
        archive.write_state(path / run_folder.CHECKPOINT, "checkpoint", checkpoint)
        run_folder.write_config(path, layer)
        latest = self._policy_file(self._parts.learner.policy())
        archive.write_state(path / run_folder.POLICY, "policy", latest)
        if self._config.init_from and self._step == 0:
            archive.write_state(path / run_folder.INITIAL, "policy", latest)
        if scores.best_file:
            archive.write_state(path / run_folder.BEST, "policy", scores.best_file)
        untrained = self._why_untrained(latest["policy"])
        said = (
            status == "finished" and untrained and notices.untrained(untrained),
            self._restarts and notices.restarted(self._restarts),
            scores.cut_off and notices.cut_off(scores.cut_off, self._config.eval.episodes),
        )
        result = RunResult(
            folder=self._claim.path,
            status=status,
            env=self._config.env.name,
            env_imports_module=imports_module(self._registry, self._config.env.name),
            learner=self._config.learner.name,
            left_to_defaults=self._config.left_to_defaults(),
            imports=self._registry.modules_in(layer),
            step=self._step,
            seconds=seconds,
            score=spec.score,
            lower_is_better=list(spec.lower_is_better),
            optional_metrics=list(spec.optional_metrics),
            evaluation=scores.latest,
            evaluation_step=scores.latest_step,
            best_score=scores.best,
            best_step=scores.best_file["step"] if scores.best_file else None,
            versions=self._versions,
            learned=not untrained,
            exact=not self._restarts,
            notices=[notice for notice in said if isinstance(notice, str) and notice],
            file_digests=list(self._parts.file_digests),
        )
        run_folder.write_summary(path, result)
        self._next_save = time.monotonic() + self._config.checkpoint_every
        return result

    def _why_untrained(self, policy: State) -> str | None:
        if isinstance(self._parts.learner, CountsUpdates):
            return self._parts.learner.why_untrained()
        unchanged = archive.checksum(policy) == self._initial_checksum
        return "Train it for longer, or check the learner's settings." if unchanged else None

    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)


def _says_stop(answer: object) -> bool:
    return isinstance(answer, bool | np.bool_) and not answer


def _policy_spec(parts: Parts, scores: _Scores) -> EnvSpec:
    """The spec that the run's policies are stored with."""
    spec, bare = parts.env.spec, parts.bare_env.spec
    in_wrappers_space = (spec.action, spec.team) != (bare.action, bare.team)
    if in_wrappers_space and spec.action_map is bare.action_map:
        spec = attrs.evolve(spec, action_map=None)
    if in_wrappers_space and parts.config.wrappers:
        spec = attrs.evolve(spec, task_forms=())
    if scores.best_file:  # a run keeps its score, and its policies keep the inputs that they take
        first = scores.best_file["spec"]
        spec = attrs.evolve(spec, score=first["score"], masked=first["masked"])
    return spec
