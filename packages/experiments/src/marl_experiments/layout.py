"""A sweep's folder: `sweep.json`, and for each run a folder under `runs/` and files in `logs/`."""

import json
from pathlib import Path
from typing import Any

from attrs import frozen

from marl_core import UsageError
from marl_core.toolkit import RUN_FORMAT, replacing, upgraded_config

MANIFEST = "sweep.json"
FORMAT = 1

Manifest = dict[str, dict[str, Any]]
"""By name, each run's `variant`, `resolved` settings, `stated` keys and digests of `inputs`."""


@frozen
class Slot:
    """Where one run of a sweep keeps its things."""

    sweep: Path
    name: str

    @property
    def folder(self) -> Path:
        return self.sweep / "runs" / self.name

    def file(self, kind: str) -> Path:
        """Its "log" of output, its latest "error", or its "lock"."""
        return self.sweep / "logs" / f"{self.name}.{kind}"

    def error(self) -> str | None:
        path = self.file("error")
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else None


def read_manifest(sweep: Path) -> Manifest:
    path = sweep / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise UsageError(f"{path} has format {manifest['format']}. Upgrade marl-experiments.")
        version = manifest.get("run_format", 1)
        return {
            name: {
                "variant": run["variant"],
                "resolved": upgraded_config(run["resolved"], version),
                "stated": run.get("stated", []),
                "inputs": run["inputs"],
            }
            for name, run in manifest["runs"].items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def write_manifest(sweep: Path, runs: Manifest) -> None:
    write_json(sweep / MANIFEST, {"format": FORMAT, "run_format": RUN_FORMAT, "runs": runs})


def write_json(path: Path, value: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value), encoding="utf-8")
