"""`read_run`: a run folder as plain data. It needs none of the run's plugins."""

import json
from pathlib import Path

from attrs import evolve, frozen

from marl_core.contracts.plain_data import Layer
from marl_core.contracts.results import RunResult
from marl_core.storage import archive, migrations, run_folder
from marl_core.storage.files import damaged


@frozen(kw_only=True, eq=False)
class StoredRun:
    """A run's summary, configuration and metrics, as `read_run` gives them."""

    result: RunResult
    config: Layer
    metrics: list[dict[str, float]]  # up to `result.step`


def read_run(path: str | Path) -> StoredRun:
    """Read a run folder's summary, configuration and metrics as plain data.

    Raises `UsageError` if the files are damaged or disagree. The checkpoint may be absent.
    """
    path = Path(path)
    result, config = run_folder.read_summary(path), run_folder.read_config_file(path)
    kinds = {"evaluation": dict, "versions": dict, "step": int}
    kinds |= dict.fromkeys(("lower_is_better", "optional_metrics", "notices", "file_digests"), list)
    if wrong := [key for key, kind in kinds.items() if not isinstance(getattr(result, key), kind)]:
        raise damaged(path / run_folder.SUMMARY, f"its '{wrong[0]}' is malformed")
    if (path / run_folder.CHECKPOINT).exists():
        header = archive.read_header(path / run_folder.CHECKPOINT, "checkpoint")
        stored = migrations.upgraded_config(header["state"]["config"], header["format"])
        run_folder.require_unedited(path, stored, config)
        if header["format"] == 1:
            result = evolve(result, file_digests=migrations.file_digests(header["state"]))
    lines = _metrics(path / run_folder.METRICS, result.step)
    if result.status == "finished":
        last = lines[-1] if lines else {}
        scores = {f"eval/{name}": value for name, value in result.evaluation.items()}
        if f"eval/{result.score}" not in scores or any(
            last.get(k) != v for k, v in (scores | {"step": result.step}).items()
        ):
            raise damaged(path / run_folder.METRICS, f"it doesn't end as {run_folder.SUMMARY} says")
    return StoredRun(result=result, config=config, metrics=lines)


def _metrics(path: Path, last_step: int) -> list[dict[str, float]]:
    """A run in progress may have no log yet, or half a last line."""
    try:
        whole_lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        lines = [dict(json.loads(line)) for line in whole_lines]
        if not all(isinstance(value, int | float) for line in lines for value in line.values()):
            raise ValueError("it holds something other than numbers")
        return [line for line in lines if line["step"] <= last_step]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise damaged(path, str(error)) from error
