"""A tuning's folder: `tune.json`, its trials under `runs/`, and the fresh seeds under `final/`."""

import json
from pathlib import Path
from typing import Any, Literal

import attrs

from marl_core import UsageError
from marl_experiments.keys import Flat
from marl_experiments.layout import write_json

RECORD = "tune.json"
FORMAT = 1


@attrs.define(kw_only=True)
class Trial:
    number: int
    round: int  # a trial is drawn and pruned by the outcomes of earlier rounds alone
    parameters: Flat  # as Optuna drew them
    settings: Flat
    status: Literal["unfinished", "finished", "pruned", "failed"] = "unfinished"
    reason: str = ""  # of a failure
    scores: list[list[float]] = attrs.Factory(list)  # each evaluation's step and score

    @property
    def name(self) -> str:
        return f"trial-{self.number:03}"

    @property
    def score(self) -> float | None:
        """Of its last evaluation."""
        return self.scores[-1][1] if self.scores else None


@attrs.define(kw_only=True)
class Record:
    stated: dict[str, Any]  # what must stay as it is: the file's keys, and digests of inputs
    space: dict[str, Any]
    trials: list[Trial] = attrs.Factory(list)
    metric: str = ""
    lower_is_better: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    @property
    def best(self) -> Trial | None:
        finished = (trial for trial in self.trials if trial.status == "finished")

        def merit(trial: Trial) -> tuple[float, float]:
            scores = [self.sign * score for _, score in trial.scores]
            return scores[-1], sum(scores) / len(scores)  # of equals, the one that learned sooner

        return max(finished, key=merit, default=None)

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD, {"format": FORMAT, **attrs.asdict(self)})


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        data = json.loads(path.read_bytes())
        if (version := data.pop("format")) != FORMAT:
            raise UsageError(f"{path} has format {version}. Upgrade marl-experiments.")
        return Record(**data | {"trials": [Trial(**trial) for trial in data["trials"]]})
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def final_folder(folder: Path, best: Trial) -> Path:
    """The sweep that scores it on fresh seeds. More trials may find another best."""
    return folder / "final" / best.name
