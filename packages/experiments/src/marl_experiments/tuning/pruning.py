"""Stopping a trial that falls behind, by Optuna's median rule."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import optuna
from attrs import frozen

LEAST_RIVALS = 5
GRACE = 0.25  # the share of its steps for which a trial is safe


@contextmanager
def quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def scores_in(lines: Sequence[Mapping[str, float]], metric: str) -> list[list[float]]:
    """Each evaluation's step and score, from lines of metrics."""
    return [[line["step"], line[key]] for line in lines if (key := f"eval/{metric}") in line]


@frozen(kw_only=True)
class Pruner:
    """A trial stops if its best score so far is worse than its rivals' median at that step."""

    rivals: list[list[list[float]]]  # the steps and scores of each trial that has finished
    metric: str
    sign: int
    interval: int  # of evaluations, in steps
    steps: int

    def stops(self, lines: Sequence[Mapping[str, float]]) -> bool:
        """Whether a trial that has logged these lines ends at the last one."""
        if not (scores_in(lines[-1:], self.metric) and lines[-1]["step"] >= GRACE * self.steps):
            return False
        with quiet_optuna():
            rule = optuna.pruners.MedianPruner(LEAST_RIVALS)
            study = optuna.create_study(direction="maximize", pruner=rule)
            for scores in self.rivals:
                values = self._by_evaluation(scores)
                study.add_trial(optuna.trial.create_trial(value=0, intermediate_values=values))
            trial = study.ask()
            for index, score in self._by_evaluation(scores_in(lines, self.metric)).items():
                trial.report(score, index)
            return trial.should_prune()

    def _by_evaluation(self, scores: list[list[float]]) -> dict[int, float]:
        """Trials with other numbers of copies are evaluated at slightly other steps."""
        return {int(step) // self.interval: self.sign * score for step, score in scores}
