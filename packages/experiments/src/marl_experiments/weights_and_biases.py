"""A copy of each run's settings and metrics for Weights & Biases, if `MARL_WANDB` asks for it."""

import uuid
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_runs: dict[Path, Any] = {}


def start(folder: Path, project: str, config: dict[str, Any]) -> None:
    """A resumed run goes on under its first ID."""
    if not find_spec("wandb"):
        from marl_core.toolkit import (
            missing_extra,
        )  # it loads NumPy, which `list` must not wait for

        raise missing_extra("MARL_WANDB", "marl-experiments", "wandb")
    import wandb

    stored = folder / "wandb" / "id.txt"
    if not stored.exists():
        stored.parent.mkdir(exist_ok=True)
        stored.write_text(uuid.uuid4().hex, encoding="utf-8")
    _runs[folder] = wandb.init(
        project=project,
        name=folder.resolve().name,
        id=stored.read_text(encoding="utf-8"),
        resume="allow",
        reinit="create_new",
        dir=folder.resolve(),
        config=config,
        settings=wandb.Settings(console="off", save_code=False, disable_git=True, quiet=True),
    )
    # Its own counter can't go back, as a run does that resumes from its checkpoint.
    _runs[folder].define_metric("*", step_metric="step")


def log(folder: Path, line: Mapping[str, float]) -> None:
    if folder in _runs:
        _runs[folder].log(dict(line))


def close(folder: Path, *, failed: bool) -> None:
    if folder in _runs:
        _runs.pop(folder).finish(exit_code=int(failed))
