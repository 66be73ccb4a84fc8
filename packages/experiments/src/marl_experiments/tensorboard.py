"""A copy of each run's metrics for TensorBoard, in `tensorboard/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

_writers: dict[Path, Any] = {}


def start(folder: Path, step: int) -> None:
    from tensorboardX import SummaryWriter

    # Purging hides what a killed run logged past its checkpoint.
    place = (folder / "tensorboard").absolute()
    _writers[folder] = SummaryWriter(str(place), purge_step=step + 1 if step else 0, flush_secs=10)


def log(folder: Path, line: Mapping[str, float]) -> None:
    if writer := _writers.get(folder):
        for name in line.keys() - {"step"}:
            writer.add_scalar(name, line[name], int(line["step"]))


def close(folder: Path) -> None:
    if writer := _writers.pop(folder, None):
        writer.close()
