"""What the fresh seeds say of the best trial's settings."""

from pathlib import Path

from marl_experiments.comparison import Comparison, compare_runs
from marl_experiments.layout import MANIFEST
from marl_experiments.runs import Run, find_runs
from marl_experiments.tuning.record import Record, final_folder

GIVEN, TUNED = "given", "tuned"


def fresh_runs(folder: Path, record: Record) -> list[Run]:
    if not (record.best and ((final := final_folder(folder, record.best)) / MANIFEST).exists()):
        return []
    return find_runs([final], relative_to=folder)


def fresh_comparison(folder: Path, record: Record) -> Comparison:
    """A tuned setting of the environment counts as part of the method."""
    runs = fresh_runs(folder, record)
    keys = {key for run in runs if run.status == "finished" for key in run.settings}
    of_env = [key for key in keys & record.space.keys() - {"env.name"} if key.startswith("env.")]
    return compare_runs(runs, same_task=of_env)
