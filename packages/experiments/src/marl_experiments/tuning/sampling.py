"""Drawing a round's trials with Optuna's tree-structured Parzen estimator."""

import warnings

import numpy as np
import optuna
from optuna.trial import TrialState

from marl_experiments.tuning.pruning import quiet_optuna
from marl_experiments.tuning.record import Record, Trial
from marl_experiments.tuning.space import distribution, settings_of


def next_round(record: Record, count: int, seed: int) -> list[Trial]:
    """The study is built anew from the record, so that a stop changes no later trial."""
    distributions = {key: distribution(entry) for key, entry in record.space.items()}
    first, number = len(record.trials), record.trials[-1].round + 1 if record.trials else 0
    own_seed = int(np.random.default_rng([seed, first]).integers(2**32))
    with quiet_optuna(), warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        sampler = optuna.samplers.TPESampler(seed=own_seed, multivariate=True, constant_liar=True)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in record.trials:
            # Optuna learns nothing from a failure, but ranks a pruned trial without scores last.
            scores = {int(step): record.sign * score for step, score in trial.scores}
            finished = trial.status == "finished"
            study.add_trial(
                optuna.trial.create_trial(
                    state=TrialState.COMPLETE if finished else TrialState.PRUNED,
                    value=scores[max(scores)] if finished else None,
                    intermediate_values=scores,
                    params=trial.parameters,
                    distributions=distributions,
                )
            )
        drawn = [study.ask(distributions).params for _ in range(count)]
    return [
        Trial(
            number=first + i, round=number, parameters=own, settings=settings_of(record.space, own)
        )
        for i, own in enumerate(drawn)
    ]
