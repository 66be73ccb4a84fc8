"""`sweep`: bring every run of a grid to its end."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

import marl_experiments
from marl_core import UsageError
from marl_core.toolkit import UserClasses, overridden, writing
from marl_experiments import grid, launching, layout
from marl_experiments.claims.findings import Finding, forget_findings, judge, read_claims
from marl_experiments.keys import described_changes, flatten
from marl_experiments.layout import Slot
from marl_experiments.runs import Run, inspect_slot
from marl_experiments.slurm_options import Slurm
from marl_experiments.worker import Job, packed_classes


@frozen(kw_only=True)
class SweepResult:
    """A sweep's runs, and the verdicts on any claims."""

    folder: Path
    runs: list[Run]
    skipped: int  # had finished before
    findings: list[Finding]  # on its claims, once all its runs have finished

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in self.runs if run.status != "finished"]


def sweep(
    source: str | Path | Mapping[str, Any],
    out: str | Path,
    *,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    slurm: Slurm | None = None,
    reports: bool = True,
    components: Iterable[type] = (),
    on_end: Callable[[Run, int, int], None] = lambda run, ended, total: None,
    on_measure: Callable[[Run, str], None] = lambda run, measure: None,
) -> SweepResult:
    """Run every configuration of a grid, here or on Slurm.

    Skip what has finished, resume what has begun, and start the rest.

    Args:
        source: A sweep's TOML file or installed name, or a mapping, which may hold your classes.
        out: A new folder, or this sweep's from before.
        settings: Dotted keys that override the file's, such as "device" or "sweep.seed".
        workers: The most runs at once; by default, as many as there are cores for.
        slurm: Submit a job array, with these settings.
        reports: Write `report.html` for each run, and for the sweep.
        components: Classes that the file names, each as "local:" and its own name.
        on_end: Hears of each run that ends, with how many have, and of how many.
        on_measure: Hears of each run that is about to be measured for a claim, and by what measure.
    """
    out = Path(out)
    launching.require_place(out, workers, slurm)
    own, earlier = UserClasses(), _earlier(out)
    for cls in components:
        own.add(cls)
    table = overridden(grid.read_sweep(source), settings or {})
    points = {p.name: p for p in grid.expand(table, here=slurm is None, own=own, earlier=earlier)}
    variants = {point.variant for point in points.values()}
    claims = read_claims(table.get("claims", []), variants, own.trusted)
    classes = packed_classes(own.trusted)
    with launching.owning(out, layout.MANIFEST, "sweep") as claim:
        manifest = _record(out, list(points.values()))
        launching.require_none_queued(out, slurm)

        def look(name: str) -> Run:
            return inspect_slot(Slot(out, name), manifest[name], f"runs/{name}")

        statuses = {name: look(name).status for name in points}
        jobs = [
            Job(
                slot=Slot(out.resolve(), name),
                config=point.config,
                env=point.resolved["env"]["name"],
                threads=point.resolved["threads"],
                reports=reports,
                imports=point.imports,
                classes=classes,
            )
            for name, point in points.items()
            if statuses[name] not in ("finished", "damaged")
        ]
        counts = iter(range(len(points) - len(jobs) + 1, len(points) + 1))

        def ended(job: Job) -> None:
            on_end(look(job.slot.name), next(counts), len(points))
            claim.require_unmoved()  # the next job would start in whatever has its name

        forget_findings(out)
        launching.run_jobs(jobs, workers, slurm, ended)
        runs = list(map(look, points))
        trusted = [*own.trusted, *{module for point in points.values() for module in point.imports}]
        complete = all(run.status == "finished" for run in runs)
        findings = judge(out, claims, runs, trusted, on_measure) if claims and complete else []
        if reports:
            envs = {point.resolved["env"]["name"] for point in points.values()}
            marl_experiments.write_report(out, env=envs, components=trusted)
        skipped = sum(status == "finished" for status in statuses.values())
        return SweepResult(folder=out, runs=runs, skipped=skipped, findings=findings)


def _earlier(out: Path) -> layout.Manifest:
    return layout.read_manifest(out) if (out / layout.MANIFEST).exists() else {}


def _record(out: Path, points: Sequence[grid.Point]) -> dict[str, dict[str, Any]]:
    """Write the manifest. Runs may be added to an earlier one, but none changed or dropped."""
    runs: dict[str, dict[str, Any]] = {
        p.name: {
            "variant": p.variant,
            "resolved": p.resolved,
            "stated": p.stated,
            "inputs": p.inputs,
        }
        for p in points
    }
    for name, entry in _earlier(out).items():
        if name not in runs:
            change = f"it no longer has the run {name}"
        else:
            old, new = (flatten(e["resolved"]) | e["inputs"] for e in (entry, runs[name]))
            old.setdefault(grid.SOURCE_DIGEST, new.get(grid.SOURCE_DIGEST))  # format 1 may lack it
            changes = described_changes(old, new)
            change = changes and f"in {name}, {changes}"
        if change:
            raise UsageError(
                f"The sweep has changed since {out} was made: {change}. "
                "Undo that, or choose another --out. "
                "Only its lists, of values or of variants, may grow."
            )
    layout.write_manifest(out, runs)
    with writing(out):
        (out / "logs").mkdir(exist_ok=True)
    return runs
