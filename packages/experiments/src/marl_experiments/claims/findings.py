"""A sweep's `[[claims]]`, and what its runs find of them, which is kept in `claims.json`."""

import json
import statistics
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import ge

from marl_core import Choice, UsageError, chosen, setting
from marl_core.toolkit import number, structure_own, suggestion
from marl_experiments.claims.verdicts import Verdict, difference, verdict
from marl_experiments.keys import identity
from marl_experiments.layout import write_json
from marl_experiments.runs import Run
from marl_experiments.statistics import Estimate
from marl_experiments.tables import interval

CLAIMS = "claims.json"


@attrs.frozen(kw_only=True)
class Claim:
    text: str = setting("", "The claim, as a sentence.")
    method: str = setting("", "The variant that is claimed to do better.")
    against: Any = setting(0.0, "The variant that it is compared with, or a number.")
    measure: Choice = chosen("measure", "held-out", "What is measured of each run.")
    lower_is_better: bool = setting(False, "The claim is that the method's measure is the lower.")
    least: float = setting(0.0, "The least gain that would matter, in the measure's units.", ge(0))


@attrs.frozen(kw_only=True)
class Finding:
    """The verdict on one of a sweep's claims, with the values behind it."""

    text: str
    measure: str  # in words
    values: dict[str, list[float]]  # each run's, by variant
    against: float | None  # the number that stands for a second variant
    gain: Estimate  # of the method; positive is as claimed
    verdict: Verdict

    @property
    def evidence(self) -> str:
        means = [
            f"{name} {number(statistics.fmean(own))} (n = {len(own)})"
            for name, own in self.values.items()
        ]
        means += [] if self.against is None else [number(self.against)]
        span = "" if self.gain.low is None else f" (95% interval {interval(self.gain)})"
        return f"{' against '.join(means)}, a gain of {number(self.gain.value)}{span}"


def read_claims(
    tables: object, variants: Collection[str | None], components: Sequence[type | str]
) -> list[Claim]:
    if not isinstance(tables, list):
        raise UsageError("Write each claim as a [[claims]] table.")
    claims: list[Claim] = [structure_own(Claim, table, "claims", components) for table in tables]
    for claim in claims:
        for name in (claim.method, *[claim.against] * (type(claim.against) not in (int, float))):
            if name not in variants:
                hint = suggestion(str(name), [one for one in variants if one])
                raise UsageError(f"A claim names the variant '{name}', and there is none. {hint}")
    return claims


def judge(
    folder: Path,
    claims: Sequence[Claim],
    runs: Sequence[Run],
    components: Sequence[type | str],
    on_measure: Callable[[Run, str], None],
) -> list[Finding]:
    """Measure each run once, however often this is called. All the runs have finished."""
    measured, findings = _read(folder).get("measured", {}), []

    def value(claim: Claim, run: Run) -> float:
        result = run.data.result
        key = identity([run.folder.name, result.evaluation, claim.measure.to_table()])
        if key not in measured:
            on_measure(run, claim.measure.name)
            module = result.env.split(":")[1:2] if result.env_imports_module else []
            measured[key] = float(claim.measure.build().measure(run.folder, [*components, *module]))
            write_json(folder / CLAIMS, {"measured": measured, "findings": []})
        return float(measured[key])

    for claim in claims:
        bound = None if isinstance(claim.against, str) else float(claim.against)
        names = [claim.method, *[claim.against] * (bound is None)]
        values = {
            name: [value(claim, run) for run in runs if run.variant == name] for name in names
        }
        sign = -1 if claim.lower_is_better else 1
        first, *second = ([sign * x for x in own] for own in values.values())
        gain = difference(first, second[0] if bound is None else sign * bound)
        settings = (f"{k}={v}" for k, v in claim.measure.to_table().items() if k != "name")
        findings.append(
            Finding(
                text=claim.text,
                measure=", ".join([claim.measure.name, *settings]),
                values=values,
                against=bound,
                gain=gain,
                verdict=verdict(gain, claim.least, min(map(len, values.values()))),
            )
        )
    write_json(
        folder / CLAIMS, {"measured": measured, "findings": list(map(attrs.asdict, findings))}
    )
    return findings


def stored_findings(folder: Path) -> list[Finding]:
    stored = _read(folder).get("findings", [])
    return [Finding(**one | {"gain": Estimate(**one["gain"])}) for one in stored]


def forget_findings(folder: Path) -> None:
    """They are out of date while runs are being added."""
    if stored := _read(folder):
        write_json(folder / CLAIMS, stored | {"findings": []})


def _read(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / CLAIMS).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise UsageError(f"{folder / CLAIMS} is damaged. Delete it, and sweep again.") from error
