"""The one training loop: steps, with logging, evaluation and saving in between."""

import logging
import math
import time
from collections.abc import Callable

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
from marl_core.runtime.episodes import play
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
    """A run, new or from its checkpoint. Building one writes nothing."""

    def __init__(self, registry: Registry, parts: Parts, checkpoint: State | None = None) -> None:
        self._registry, self._parts, self._config = registry, parts, parts.config
        components = [choice.component for choice in parts.config.choices]
        self._plugins = {c.package: c.version for c in components if c.package}
        self._versions = versions_of(self._plugins)
        self._trainer = trainer = Trainer(parts)
        if checkpoint:
            trainer.restore(checkpoint["trainer"])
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
        if trainer.lost_copies and trainer.step < self._config.steps:
            self._restarts = sorted({*self._restarts, trainer.step})
            log.warning("%s", notices.restarted(self._restarts))
        self._spec = _policy_spec(parts, self._scores)

    def run(
        self,
        claim: Claim,
        should_stop: Callable[[], bool],
        progress: Progress,
        callback: Callback | None = None,
    ) -> RunResult:
        trainer, config = self._trainer, self._config
        self._claim, self._metrics = claim, MetricsLog(claim, self._position)
        result = self._save("running")
        self._metrics.rewind()
        self._registry.notify(
            "marl_run_started", folder=claim.path, config=config, step=trainer.step
        )
        try:
            with explaining_failures(), progress.showing(config, claim.path, trainer.step):
                while True:
                    if self._parts.learner.can_save():
                        line = self._report(progress)
                        dismissed = callback and line and _says_stop(callback(line))
                        if trainer.step >= config.steps:
                            result = self._save("finished")
                            break
                        if should_stop() or dismissed:
                            result = self._save("interrupted")
                            break
                        if time.monotonic() >= self._next_save:
                            result = self._save("running")
                    trainer.advance()
                    progress.advance(trainer.step)
        except Exception as error:
            result = attrs.evolve(result, folder=claim.path, status="failed", error=brief(error))
            run_folder.write_summary(claim.anchor, result)
            if isinstance(error, NonFiniteError):
                raise NonFiniteError(
                    f"{error}, at step {trainer.step:,}. The run has stopped; {claim.path} "
                    f"keeps its last good checkpoint, from step {result.step:,}."
                ) from error
            raise
        finally:
            if result.status != "running":
                self._registry.notify(
                    "marl_run_ended", result=result, components=self._registry.trusted
                )
        return result

    def _report(self, progress: Progress) -> dict[str, float] | None:
        """Log and evaluate if a multiple of their intervals, or an end, has been passed."""
        config, step, before = self._config, self._trainer.step, self._reported
        self._reported = step
        evaluate = step // config.eval.every > before // config.eval.every or any(
            before < end <= step for end in config.ends
        )
        if not evaluate and step // config.log_every == before // config.log_every:
            return None
        values = self._trainer.take_means() | (self._evaluate() if evaluate else {})
        line = {"step": step, "seconds": self._seconds(), "episodes": self._trainer.episodes}
        line |= {name: value for name, value in values.items() if name not in line}
        self._metrics.append(line)
        self._registry.notify("marl_metrics", folder=self._claim.path, line=dict(line))
        progress.report(line, self._spec.score)
        return line

    def _evaluate(self) -> dict[str, float]:
        config, spec, scores = self._config, self._spec, self._scores
        policy = self._parts.learner.policy()
        evaluation = play(
            self._parts.eval_env,
            policy,
            episode_seeds(config.eval.seed, config.eval.episodes, VALIDATION),
            copies=min(config.eval.copies, config.eval.episodes),
            max_steps=config.eval.max_steps,
            env_label=config.env.label,
        )
        once_given = {name: 0.0 for name in spec.optional_metrics if name in scores.latest}
        scores.latest, scores.latest_step = once_given | evaluation.metrics, self._trainer.step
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
            step=self._trainer.step,
            policy=policy,
            make_env=self._parts.make_eval_env,
            make_shapers=lambda copies: build_shapers(
                config.shapers or (), lambda _: Context(spec=spec, copies=copies)
            ),
        )
        return values | {k: v for k, v in extra.items() if k not in values and math.isfinite(v)}

    def _policy_file(self, policy: Policy) -> State:
        file = PolicyFile(
            step=self._trainer.step,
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
        checkpoint = {
            "config": layer,
            "trainer": self._trainer.state(),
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
        if self._config.init_from and self._trainer.step == 0:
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
            imports=self._registry.modules_in(layer),
            step=self._trainer.step,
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
    if (spec.action, spec.team) != (bare.action, bare.team):  # they act in a wrapper's space
        spec = attrs.evolve(spec, action_map=None)
    if scores.best_file:  # a run keeps its score, and its policies keep the inputs that they take
        first = scores.best_file["spec"]
        spec = attrs.evolve(spec, score=first["score"], masked=first["masked"])
    return spec
