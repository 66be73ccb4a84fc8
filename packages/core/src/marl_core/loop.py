"""The one training loop: steps, with logging, evaluation and saving in between."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import attrs

from marl_core import archive, folder
from marl_core.assembly import Parts, build_env, build_shapers
from marl_core.config import imports_module
from marl_core.contracts import Context, Policy, State
from marl_core.discovery import Registry
from marl_core.errors import NonFiniteError
from marl_core.evaluation import play
from marl_core.folder import MetricsLog, RunResult, Status
from marl_core.policy_files import PolicyFile, spec_state
from marl_core.progress import Progress
from marl_core.seeds import VALIDATION, episode_seeds
from marl_core.trainer import Trainer
from marl_core.versions import versions_of


@attrs.define
class _Scores:
    """What evaluation has found so far."""

    latest: dict[str, float] = attrs.Factory(dict)
    latest_step: int | None = None
    best: float | None = None
    best_file: State | None = None


class Loop:
    """A run in a folder whose lock the caller holds. Building one writes nothing."""

    def __init__(
        self, registry: Registry, parts: Parts, path: Path, checkpoint: State | None = None
    ) -> None:
        self._registry, self._parts, self._path = registry, parts, path
        self._config = parts.config
        components = [choice.component for choice in parts.config.choices]
        self._plugins = {c.package: c.version for c in components if c.package}
        self._versions = versions_of(self._plugins)
        self._trainer = Trainer(parts)
        self._metrics = MetricsLog(path, checkpoint["metrics"] if checkpoint else None)
        self._scores = _Scores(**checkpoint["scores"]) if checkpoint else _Scores()
        self._reported: int = checkpoint["reported"] if checkpoint else -1
        self._started = time.monotonic() - (checkpoint["seconds"] if checkpoint else 0.0)
        if checkpoint:
            self._trainer.restore(checkpoint["trainer"])

    def run(self, should_stop: Callable[[], bool], progress: Progress) -> RunResult:
        trainer, config = self._trainer, self._config
        result = self._save("running")
        self._metrics.rewind()
        self._registry.notify(
            "marl_run_started", folder=self._path, config=config, step=trainer.step
        )
        try:
            with progress.showing(config, self._path, trainer.step):
                while True:
                    if self._parts.learner.can_save():
                        self._report(progress)
                        if trainer.step >= config.steps:
                            result = self._save("finished")
                            break
                        if should_stop():
                            result = self._save("interrupted")
                            break
                        if time.monotonic() >= self._next_save:
                            result = self._save("running")
                    trainer.advance()
                    progress.advance(trainer.step)
        except Exception as error:
            result = attrs.evolve(result, status="failed", error=f"{type(error).__name__}: {error}")
            folder.write_summary(result)
            if isinstance(error, NonFiniteError):
                raise NonFiniteError(
                    f"{error}, at step {trainer.step:,}. The run has stopped; {self._path} "
                    f"keeps its last good checkpoint, from step {result.step:,}."
                ) from error
            raise
        finally:
            if result.status != "running":
                self._registry.notify("marl_run_ended", result=result)
        return result

    def _report(self, progress: Progress) -> None:
        """Log and evaluate if a multiple of their intervals, or an end, has been passed."""
        config, step, before = self._config, self._trainer.step, self._reported
        self._reported = step
        evaluate = step // config.eval.every > before // config.eval.every or any(
            before < end <= step for end in config.ends
        )
        if not evaluate and step // config.log_every == before // config.log_every:
            return
        values = self._trainer.means.take() | (self._evaluate() if evaluate else {})
        line = {"step": step, "seconds": self._seconds(), "episodes": self._trainer.episodes}
        line |= {name: value for name, value in values.items() if name not in line}
        self._metrics.append(line)
        self._registry.notify("marl_metrics", folder=self._path, line=dict(line))
        progress.report(line, self._parts.env.spec.score)

    def _evaluate(self) -> dict[str, float]:
        config, spec, scores = self._config, self._parts.env.spec, self._scores
        policy = self._parts.learner.policy()
        evaluation = play(
            self._parts.eval_env,
            policy,
            episode_seeds(config.eval.seed, config.eval.episodes, VALIDATION),
            copies=min(config.eval.copies, config.eval.episodes),
            max_steps=config.eval.max_steps,
            env_label=config.env.label,
        )
        scores.latest, scores.latest_step = evaluation.metrics, self._trainer.step
        score = scores.latest[spec.score]
        sign = -1 if spec.score in spec.lower_is_better else 1
        if scores.best is None or sign * score >= sign * scores.best:
            scores.best, scores.best_file = score, self._policy_file(policy)

        values = {f"eval/{name}": value for name, value in scores.latest.items()}
        if evaluation.cut_off:
            values["eval/cut_off"] = evaluation.cut_off
        extra = self._registry.notify(
            "marl_evaluation",
            folder=self._path,
            step=self._trainer.step,
            policy=policy,
            make_env=partial(build_env, self._registry, config.eval_env, config.wrappers),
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
            spec=spec_state(self._parts.env.spec),
            policy=policy.state(),
        )
        return attrs.asdict(file, recurse=False)

    def _save(self, status: Status) -> RunResult:
        """Commit the checkpoint, then bring the other files into line with it."""
        path, scores, spec = self._path, self._scores, self._parts.env.spec
        layer, seconds = self._config.to_layer(), self._seconds()
        checkpoint = {
            "config": layer,
            "trainer": self._trainer.state(),
            "scores": attrs.asdict(scores, recurse=False),
            "metrics": self._metrics.position(),
            "reported": self._reported,
            "seconds": seconds,
            "plugins": self._plugins,
            "versions": self._versions,
        }
        archive.write_state(path / folder.CHECKPOINT, "checkpoint", checkpoint)
        folder.write_config(path, layer)
        latest = self._policy_file(self._parts.learner.policy())
        archive.write_state(path / folder.POLICY, "policy", latest)
        if self._config.init_from and self._trainer.step == 0:
            archive.write_state(path / folder.INITIAL, "policy", latest)
        if scores.best_file:
            archive.write_state(path / folder.BEST, "policy", scores.best_file)
        result = RunResult(
            folder=path,
            status=status,
            env=self._config.env.name,
            env_imports_module=imports_module(self._registry, self._config.env.name),
            learner=self._config.learner.name,
            step=self._trainer.step,
            seconds=seconds,
            score=spec.score,
            lower_is_better=list(spec.lower_is_better),
            evaluation=scores.latest,
            evaluation_step=scores.latest_step,
            best_score=scores.best,
            best_step=scores.best_file["step"] if scores.best_file else None,
            versions=self._versions,
        )
        folder.write_summary(result)
        self._next_save = time.monotonic() + self._config.checkpoint_every
        return result

    def _seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)
