"""A copy of each run's metrics for TensorBoard, in `tensorboard/`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

_writers: dict[tuple[int, int], Any] = {}


def _identity(folder: Path) -> tuple[int, int]:
    """It outlasts a change of the folder's name."""
    status = folder.stat()
    return status.st_dev, status.st_ino


def start(folder: Path, step: int) -> None:
    from tensorboardX import SummaryWriter

    # Purging hides what a killed run logged past its checkpoint.
    place = (folder / "tensorboard").absolute()
    _writers[_identity(folder)] = SummaryWriter(
        str(place), purge_step=step + 1 if step else 0, flush_secs=10
    )


def log(folder: Path, line: Mapping[str, float]) -> None:
    if _writers and (writer := _writers.get(_identity(folder))):
        for name in line.keys() - {"step"}:
            writer.add_scalar(name, line[name], int(line["step"]))


def close(folder: Path) -> None:
    if _writers and (writer := _writers.pop(_identity(folder), None)):
        writer.close()
