"""Finding the runs under some folders, and what state each is in."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from attrs import evolve, field, frozen

from marl_core import Evaluation, StoredRun, UsageError, evaluate, read_run
from marl_experiments.grid import FILE_DIGESTS, policy_digest
from marl_experiments.keys import Flat, differing, flatten
from marl_experiments.layout import MANIFEST, Slot, read_manifest
from marl_experiments.tuning.record import RECORD, final_folder, read_record

Status = Literal["finished", "unfinished", "failed", "damaged", "repeated"]
_SIGNS_OF_A_RUN = ("run.json", "checkpoint.safetensors", "metrics.jsonl")
_INITIAL = "initial.safetensors"


@frozen(kw_only=True, eq=False)
class Run:
    """A run that was found on disk, with its status and, if it can be read, its data."""

    name: str
    folder: Path
    status: Status
    reason: str = ""  # of any other status than "finished"
    variant: str | None = None
    stored: StoredRun | None = field(default=None, repr=False)
    settings: Flat = field(factory=dict, repr=False)

    @property
    def data(self) -> StoredRun:
        assert self.stored is not None
        return self.stored

    def listing(self) -> dict[str, str]:
        return {"name": self.name, "status": self.status, "reason": self.reason}


def is_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS_OF_A_RUN)


def inspect(folder: Path, name: str) -> Run:
    run = Run(name=name, folder=folder, status="finished")
    try:
        stored = read_run(folder)
        settings = flatten(stored.config)
        steps, _, _ = (settings[key] for key in ("steps", "seed", "env.name"))
        if "init_from" in settings and (folder / _INITIAL).exists():
            settings["init_from"] = policy_digest(folder / _INITIAL)
    except UsageError as error:
        return evolve(run, status="damaged", reason=str(error))
    except (KeyError, TypeError) as error:
        return evolve(run, status="damaged", reason=f"Its files are incomplete ({error}).")
    run, result = evolve(run, stored=stored, settings=settings), stored.result
    if result.status == "failed":
        return evolve(run, status="failed", reason=result.error or "")
    if result.status != "finished":
        return evolve(
            run, status="unfinished", reason=f"Saved at step {result.step:,} of {steps:,}."
        )
    return run


def inspect_slot(slot: Slot, entry: Mapping[str, Any], name: str) -> Run:
    """A sweep's run, which may not have got as far as a folder."""
    run = Run(name=name, folder=slot.folder, status="unfinished", reason="Not started.")
    # A kill in the first save leaves only a checkpoint, from which `resume` goes on.
    if any((slot.folder / file).exists() for file in ("run.json", "metrics.jsonl")):
        run = inspect(slot.folder, name)
    if run.stored and (keys := differing(map(flatten, (run.stored.config, entry["resolved"])))):
        reason = f"Its {', '.join(keys)} is not the sweep's. Move the folder away to run it again."
        run = evolve(run, status="damaged", reason=reason)
    if run.status == "unfinished" and (error := slot.error()):
        run = evolve(run, status="failed", reason=error)
    digests = entry["inputs"].get(FILE_DIGESTS)
    if run.stored and digests and None in run.stored.result.file_digests:  # a run of format 1
        result = evolve(run.stored.result, file_digests=digests)
        run = evolve(run, stored=evolve(run.stored, result=result))
    return evolve(run, variant=entry["variant"])


def find_runs(folders: Iterable[str | Path], relative_to: Path | None = None) -> list[Run]:
    """Find the runs in or below these folders. None is found twice."""
    runs: dict[Path, Run] = {}
    for folder in map(Path, folders):
        if not folder.is_dir():
            raise UsageError(f"There is no folder {folder}.")
        found = list(_under(folder, set()))
        if not found:
            raise UsageError(f"There are no runs in {folder}.")
        for run in found:
            name = run.folder.relative_to(relative_to) if relative_to else run.folder
            runs.setdefault(run.folder.resolve(), evolve(run, name=str(name)))
    return list(runs.values())


def _under(folder: Path, seen: set[Path]) -> Iterator[Run]:
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    if is_run(folder):
        yield inspect(folder, "")
        return
    if (folder / RECORD).exists():  # its trials were picked by their scores, so they would flatter
        best = read_record(folder).best
        yield from _under(final_folder(folder, best), seen) if best else ()
        return
    for name, entry in read_manifest(folder).items() if (folder / MANIFEST).exists() else ():
        seen.add(Slot(folder, name).folder.resolve())
        yield inspect_slot(Slot(folder, name), entry, "")
    for child in sorted(folder.glob("[!.]*/")):
        yield from _under(child, seen)


class Trusted(NamedTuple):
    """What the user has allowed a stored run to import."""

    envs: Collection[str]
    components: Collection[type | str]

    def evaluator(self, run: Run, **options: Any) -> Callable[..., Evaluation]:
        """`evaluate`, with leave to import whatever of these the run needs."""
        env = run.data.result.env
        named = env if env in self.envs else None
        return partial(evaluate, env=named, components=self.components, **options)
