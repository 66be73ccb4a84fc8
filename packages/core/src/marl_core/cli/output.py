"""Results, laid out for a person."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.table import Table

from marl_core.runtime.launch import started_ranks
from marl_core.runtime.terminal import number, stdout

if TYPE_CHECKING:
    from marl_core import Evaluation, RunResult


def show_listings(listings: Sequence[Mapping[str, str]]) -> None:
    if not listings:
        stdout.print("Nothing of that kind is installed.")
        return
    for kind, same in groupby(listings, key=lambda listing: listing["kind"]):
        rows = [(c["name"], f"{c['package']} {c['version']}", c["summary"]) for c in same]
        _show_table((kind, "package", "summary"), rows)
        stdout.print()


def show_description(about: Mapping[str, Any]) -> None:
    stdout.print(f"{about['name']}: {about['summary']}", style="bold")
    origin = f"{about['package']} {about['version']}" if about["package"] else "your own code"
    stdout.print(f"{about['kind']} from {origin}\n")
    if "text" in about:
        stdout.print(about["text"].rstrip())
    facts = {
        **about.get("spec", {}),
        "examples": about.get("examples"),
        "needs": about.get("needs"),
        "run defaults": about.get("defaults") and json.dumps(about["defaults"]),
        **{f"fits {kind}": names for kind, names in about.get("pairs_with", {}).items()},
    }
    for label, value in facts.items():
        if value:
            stdout.print(f"{label}: {', '.join(value) if isinstance(value, list) else value}")
    if settings := about.get("settings"):
        stdout.print()
        _show_table(("setting", "default", "meaning"), map(_setting_row, settings))


def _setting_row(setting: Mapping[str, Any]) -> tuple[str, str, str]:
    default = "unset" if setting["default"] is None else json.dumps(setting["default"])
    choices = f" It is {setting['type']}." if setting["type"].startswith("one of") else ""
    return setting["name"], default, setting["doc"] + choices


def show_result(result: RunResult) -> None:
    folder, took = _quoted(result.folder), timedelta(seconds=round(result.seconds))
    env = f" --env {shlex.quote(result.env)}" if result.env_imports_module else ""
    env += "".join(f" --import {shlex.quote(module)}" for module in result.imports)
    if result.status != "finished":
        stdout.print(f"Stopped and saved at step {result.step:,}. To go on:")
        stdout.print(f"  marl-core resume {folder}{env}")
        return
    stdout.print(f"\nFinished {result.step:,} steps in {took}.", style="bold")
    if (final := result.evaluation.get(result.score)) is not None and result.best_score is not None:
        stdout.print(
            f"Final {result.score} {number(final)}; "
            f"best {number(result.best_score)} at step {result.best_step:,}."
        )
    for notice in result.notices:
        stdout.print(notice, style="yellow")
    following = {
        "Score it on unseen episodes": f"eval {folder}{env} --episodes 100",
        "Record it": f"eval {folder}{env} --record {_quoted(result.folder / 'recording')}",
        "Train it for longer": f"resume {folder}{env} --steps {2 * result.step}",
    }
    for purpose, command in following.items():
        joined = command.startswith("resume") and (ranks := started_ranks()) > 1
        program = f"torchrun --nproc-per-node {ranks} -m marl_core" if joined else "marl-core"
        stdout.print(f"\n{purpose}:\n  {program} {command}")


def show_evaluation(evaluation: Evaluation, record: Path | None) -> None:
    errors = evaluation.standard_errors
    note = (
        ", by a privileged policy that looks inside the environment"
        if evaluation.privileged
        else ""
    )
    stdout.print(f"{evaluation.episodes:,} episode{'s' * (evaluation.episodes != 1)}{note}")
    if evaluation.inherited:
        settings = (f"{key}={json.dumps(value)}" for key, value in evaluation.inherited.items())
        stdout.print(f"Inherited from the policy: {', '.join(settings)}")
    rows = [
        (name, number(mean), number(errors[name]) if name in errors else "-")
        for name, mean in evaluation.metrics.items()
    ]
    _show_table(("metric", "mean", "standard error"), rows)
    if evaluation.score_meaning:
        stdout.print(evaluation.score_meaning)
    if record:
        stdout.print(f"Recorded in {record}")


def show_finding(finding: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]]) -> None:
    verdict, style = ("ok  ", None) if finding["passed"] else ("FAIL", "red")
    stdout.print(f"{verdict} {finding['component']}: {finding['check']}", style=style)
    lines = (finding["problem"] or "").splitlines()
    if lines and any((other["problem"] or "").startswith(f"{lines[0]}\n") for other in earlier):
        lines = ["As above."]
    for line in lines:
        stdout.print(f"       {line}")


def show_pairs(pairs: Sequence[Mapping[str, Any]]) -> None:
    if not pairs:
        stdout.print("There is no pair. Install an environment and a learner.")
    verdicts: dict[str, dict[str, list[str]]] = {}
    for pair in sorted(pairs, key=lambda pair: (pair["env"], not pair["fits"])):
        verdict = pair["reason"] or "fits" + f" through '{pair['wrapper']}'" * bool(pair["wrapper"])
        verdicts.setdefault(pair["env"], {}).setdefault(verdict, []).append(pair["learner"])
    for env, learners in verdicts.items():
        stdout.print(env, style="bold")
        for verdict, names in learners.items():
            fits = verdict.startswith("fits")
            stdout.print(
                f"  {'+' if fits else '-'} {', '.join(names)}: {verdict}",
                style=None if fits else "dim",
            )


def show_new_plugin(name: str, folder: Path) -> None:
    place = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    stdout.print(f"Wrote {folder}; its README says what to change. Next:")
    stdout.print(f"  pip install -e {place}\n  marl-core check {name}")


def _show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header != headers[-1])
    for row in rows:
        table.add_row(*row)
    stdout.print(table, soft_wrap=False)


def _quoted(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
