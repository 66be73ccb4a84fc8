"""What a run reports of itself."""

from pathlib import Path
from typing import Literal

import attrs
from attrs import frozen

Status = Literal["running", "finished", "interrupted", "failed"]


@frozen(kw_only=True)
class RunResult:
    """A run as of its checkpoint. `run.json` holds the same, less the folder."""

    folder: Path
    status: Status
    env: str
    env_imports_module: bool  # then `resume` and `eval` must be given its name again
    learner: str
    step: int
    seconds: float
    score: str  # the metric that picks the best policy
    lower_is_better: list[str]
    evaluation: dict[str, float]  # the latest means, by metric
    evaluation_step: int | None
    best_score: float | None
    best_step: int | None
    versions: dict[str, str]
    error: str | None = None
    left_to_defaults: list[str] | None = None  # the run's own dotted keys that have their defaults
    imports: list[str] = attrs.Factory(list)  # modules that `resume` and `eval` need as --import
    optional_metrics: list[str] = attrs.Factory(list)  # each is 0 if no episode has given it
    learned: bool | None = None  # whether the learner has made an update; None in format 1
    exact: bool = True  # false once `resume` has had to restart episodes
    notices: list[str] = attrs.Factory(list)  # what a reader of the scores must know
    # Of the files that the training and the evaluation environment read; None where unknown.
    file_digests: list[int | None] = attrs.Factory(lambda: [None, None])
