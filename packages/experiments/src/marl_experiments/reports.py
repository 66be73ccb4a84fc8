"""`write_report`: one page, with everything inside it."""

import base64
import csv
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from marl_core import UsageError
from marl_core.toolkit import creating, number, replacing, require_new
from marl_experiments import charts, tables
from marl_experiments.animations import film
from marl_experiments.baselines import standings
from marl_experiments.claims.findings import stored_findings
from marl_experiments.comparison import Comparison, Table, compare_runs
from marl_experiments.figures import COLOURS, colours_of
from marl_experiments.keys import differing, text
from marl_experiments.plugin import REPORT
from marl_experiments.runs import Run, Trusted, find_runs, is_run
from marl_experiments.tuning.charts import trial_charts
from marl_experiments.tuning.record import RECORD, read_record
from marl_experiments.tuning.verdict import fresh_comparison, fresh_runs

_MOST_FILMS = 4
_MOST_TASKS_CHARTED = 4


def write_report(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    env: str | Collection[str] = (),
    components: Collection[type | str] = (),
) -> Path:
    """Describe a run, a sweep, a tuning, or a folder of them, by default in its own `report.html`.

    A sweep's page leads with any `summary.csv` and `figures/*.svg` in its folder. An environment
    whose name imports a module is drawn only if `env` names it, and a run with your own components
    only if `components` has their classes or modules.
    """
    folder, trusted = Path(folder), Trusted([env] if isinstance(env, str) else env, components)
    if out is not None:
        require_new(Path(out), (".html",))
    record = read_record(folder) if (folder / RECORD).exists() else None
    runs = fresh_runs(folder, record) if record else find_runs([folder], relative_to=folder)
    if record:
        template, content = (
            "tune.html",
            _sweep_page(folder, runs, fresh_comparison(folder, record), trusted),
        )
        content |= {"record": record, "trial_charts": list(trial_charts(record))}
    elif is_run(folder):
        template, content = "run.html", _run_page(runs[0], trusted)
    else:
        template, content = "sweep.html", _sweep_page(folder, runs, compare_runs(runs), trusted)
    stored = [run for run in runs if run.stored]
    page = (
        _templates()
        .get_template(template)
        .render(
            title=folder.resolve().name,
            settings=_common(stored),
            versions=_versions(stored),
            **content,
        )
    )
    path = folder / REPORT if out is None else Path(out)
    with (replacing if out is None else creating)(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return path


def _run_page(run: Run, trusted: Trusted) -> dict[str, Any]:
    if run.status == "damaged":
        raise UsageError(run.reason)
    result = run.data.result
    films = [] if run.status == "failed" else [film(run, "", trusted)]
    return {
        "run": run,
        "result": result,
        "standings": [] if run.status == "failed" else standings(run, trusted),
        "took": timedelta(seconds=round(result.seconds)),
        **_pictured([("", [run], COLOURS[0])], result.score),
        "films": list(filter(None, films)),
    }


def _sweep_page(
    folder: Path, runs: Sequence[Run], comparison: Comparison, trusted: Trusted
) -> dict[str, Any]:
    charted = comparison.tasks[:_MOST_TASKS_CHARTED]
    films_each = max(_MOST_FILMS // max(len(charted), 1), 1)

    def section(table: Table) -> dict[str, Any]:
        pairs = zip(table.rows, colours_of(comparison, table), strict=False)
        series = [(row.label, row.group.runs, colour) for row, colour in pairs if row.group]
        films = (film(group[0], label, trusted) for label, group, _ in series[:films_each])
        return {
            "task": table.task,
            **_pictured(series, table.metric),
            "films": list(filter(None, films)),
        }

    return {
        "comparison": comparison,
        "findings": stored_findings(folder),
        "total": len(runs),
        "sections": list(map(section, charted)),
        "figures": [
            (path.stem, path.read_bytes()) for path in sorted(folder.glob("figures/*.svg"))
        ],
        "colours_of": partial(colours_of, comparison),
        "summary": _summary(folder / "summary.csv"),
    }


def _summary(path: Path) -> list[list[str]]:
    def shown(cell: str) -> str:
        try:
            return number(float(cell))
        except ValueError:
            return cell.replace("_", " ") or "-"

    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    return [list(map(shown, row)) for row in csv.reader(text.splitlines())]


def _pictured(series: charts.Series, score: str) -> dict[str, list[charts.Drawn]]:
    asked, others = charts.diagnostics(series, score)
    return {"learning": charts.learning(series, score), "diagnostics": asked, "others": others}


def _common(runs: Sequence[Run]) -> dict[str, Any]:
    varying = set(differing(run.settings for run in runs))
    return {
        key: value for run in runs[:1] for key, value in run.settings.items() if key not in varying
    }


def _versions(runs: Sequence[Run]) -> dict[str, str]:
    found: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name, version in run.data.result.versions.items():
            found[name].add(version)
    return {name: ", ".join(sorted(versions)) for name, versions in found.items()}


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("marl_experiments"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": number,
        "interval": tables.interval,
        "heading": tables.heading,
        "evidence": tables.evidence,
        "text": text,
        "setting": tables.setting,
        "embedded": lambda data, kind: (
            f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        ),
    }
    return environment
