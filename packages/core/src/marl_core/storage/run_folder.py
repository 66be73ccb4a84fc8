"""A run folder.

Writing the checkpoint is the one step that commits progress. It holds the configuration,
the best policy and the length of the metrics so far, so after a kill every other file can
be brought back into line with it.
"""

import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import tomli_w

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer, State
from marl_core.contracts.results import RunResult
from marl_core.plugins.registry import Registry
from marl_core.storage import archive, migrations
from marl_core.storage.files import SCRATCH, damaged, read_toml, write_text, writing
from marl_core.storage.locks import LOCK, Claim

CONFIG = "config.toml"
SUMMARY = "run.json"
METRICS = "metrics.jsonl"
CHECKPOINT = "checkpoint.safetensors"
POLICY = "policy.safetensors"
BEST = "best.safetensors"
INITIAL = "initial.safetensors"


def summary_of(result: RunResult) -> dict[str, Any]:
    """What `run.json` holds."""
    values = attrs.asdict(result, filter=lambda field, _: field.name != "folder")
    return {"format": archive.FORMAT, **values}


def read_summary(folder: Path) -> RunResult:
    path = folder / SUMMARY
    if not path.exists():
        if (folder / CHECKPOINT).exists():
            raise damaged(path, "it is missing")
        raise UsageError(f"There is no run in {folder}. Start one with `marl-core run`.")
    try:
        values = dict(json.loads(path.read_bytes()))
        archive.require_known_format(path, values.pop("format", None))
        return RunResult(folder=folder, **values)
    except (OSError, ValueError, TypeError) as error:
        raise damaged(path, str(error)) from error


def is_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in (SUMMARY, CHECKPOINT, METRICS, POLICY))


def require_unused(folder: Path) -> None:
    """A lock or a scratch folder is all that a run leaves if it dies before its first save."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Choose another --out.")
    if folder.exists() and {entry.name for entry in folder.iterdir()} - {LOCK, SCRATCH}:
        remedy = ", or go on with `marl-core resume`" if (folder / CHECKPOINT).exists() else ""
        raise UsageError(f"{folder} is already in use. Choose another --out{remedy}.")


def stored_format(folder: Path) -> int:
    """The format of a folder whose summary has been read."""
    return int(json.loads((folder / SUMMARY).read_bytes())["format"])


def read_config_file(folder: Path, registry: Registry | None = None) -> Layer:
    """`config.toml` in today's form."""
    return migrations.upgraded_config(read_toml(folder / CONFIG), stored_format(folder), registry)


def read_checkpoint(folder: Path, registry: Registry) -> State:
    """The checkpoint in today's form, once the rest of the folder is found to agree with it."""
    if (folder / SUMMARY).exists() or not (folder / CHECKPOINT).exists():
        read_summary(folder)
    checkpoint, version = archive.read_state(folder / CHECKPOINT, "checkpoint")
    checkpoint = migrations.upgraded_checkpoint(registry, checkpoint, version)
    if checkpoint["trainer"]["step"] == 0 and not (folder / SUMMARY).exists():
        return checkpoint  # killed in its first save, before the other files were written
    read_summary(folder)
    require_unedited(folder, checkpoint["config"], read_config_file(folder, registry))
    return checkpoint


def require_unedited(folder: Path, stored: Layer, written: Layer) -> None:
    # A kill can come between the checkpoint and config.toml while a run is being extended.
    extended = written.get("steps") in stored["extended_from"]
    keys = (stored.keys() | written.keys()) - ({"steps", "extended_from"} if extended else set())
    if changed := sorted(key for key in keys if stored.get(key) != written.get(key)):
        raise UsageError(
            f"{folder / CONFIG} was changed after the run began ({', '.join(changed)}). Undo "
            "that. To train longer use `resume --steps`; for other settings, `run --init-from`."
        )


def write_config(folder: Path, layer: Layer) -> None:
    write_text(folder / CONFIG, tomli_w.dumps(layer))


def write_summary(folder: Path, result: RunResult) -> None:
    write_text(folder / SUMMARY, json.dumps(summary_of(result), indent=2) + "\n")


class MetricsLog:
    """`metrics.jsonl`, which only grows, except when a resumed run winds it back."""

    def __init__(self, claim: Claim, position: State | None = None) -> None:
        self._claim = claim
        if self._path.is_symlink():  # in a stranger's folder, it could point at any of your files
            raise UsageError(f"{claim.path / METRICS} is a link. Put a copy in its place.")
        self._size: int = position["size"] if position else 0
        self._crc: int = position["crc32"] if position else 0
        if self._size:
            kept = self._path.read_bytes()[: self._size] if self._path.exists() else b""
            if zlib.crc32(kept) != self._crc:
                raise damaged(self._path, "lines are missing or changed")

    @property
    def _path(self) -> Path:
        return self._claim.anchor / METRICS

    def rewind(self) -> None:
        """Drop what came after the checkpoint; the run is about to write it again."""
        with writing(self._path), self._path.open("ab") as file:
            file.truncate(self._size)

    def append(self, line: Mapping[str, float]) -> None:
        data = (json.dumps(line) + "\n").encode()
        with writing(self._path), self._path.open("ab") as file:
            file.write(data)
        self._size += len(data)
        self._crc = zlib.crc32(data, self._crc)

    def position(self) -> State:
        """Where the log stands, once that much is safely on disk."""
        if self._size:
            with writing(self._path), self._path.open("ab") as file:
                os.fsync(file.fileno())
        return {"size": self._size, "crc32": self._crc}
