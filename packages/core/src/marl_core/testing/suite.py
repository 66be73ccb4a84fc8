"""Running the checks of a component's kind on generated cases."""

import pkgutil
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import hypothesis
from attrs import frozen
from hypothesis import strategies as st

from marl_core.config.merge import overridden
from marl_core.contracts.errors import PLUGIN_FAULTS, UsageError, suggestion
from marl_core.contracts.needs import needs_of
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry
from marl_core.plugins.user_classes import LOCAL
from marl_core.testing import learner_checks
from marl_core.testing.cases import ONCE, Case, Check, ContractError, Subject
from marl_core.testing.toy import ToyEnv, toys_for

_EXAMPLES = {"learner": 3, "env": 6}
_USUAL_EXAMPLES = 12
_SHORT, _LONGEST = 40, 1_000


@frozen(kw_only=True)
class Finding:
    """The result of one contract check on one component."""

    component: str
    kind: str
    check: str
    problem: str | None  # None if it passed

    def to_data(self) -> dict[str, Any]:
        return attrs.asdict(self) | {"passed": self.problem is None}


def check(
    *components: str | type, kind: str | None = None, settings: Mapping[str, Any] | None = None
) -> None:
    """Raise `ContractError` unless the components pass every check: a plugin's whole test."""
    problems = [
        f"{finding.component}: {finding.check}: {finding.problem}"
        for finding in findings(*components, kind=kind, settings=settings)
        if finding.problem
    ]
    if problems:
        raise ContractError("\n".join(problems))


def findings(
    *components: str | type,
    kind: str | None = None,
    settings: Mapping[str, Any] | None = None,
    only: Collection[str] | None = None,
) -> Iterator[Finding]:
    """Each check's result, as it comes. `only` names the checks to run."""
    registry, scope = Registry(), ExitStack()
    registry.trust(settings)
    checked = [name for name, defined in registry.defined_kinds.items() if defined.checks]
    if kind is not None and kind not in checked:
        raise UsageError(f"There is no contract for the kind '{kind}'. {suggestion(kind, checked)}")
    groups = []
    for name in map(registry.name_of, components):
        kinds = {component.kind for component in registry.components if component.serves(name)}
        if kinds and kinds.isdisjoint(checked):
            raise UsageError(
                f"A {min(kinds)} has no contract of its own. Check what uses '{name}', "
                "and choose it there with --set."
            )
        for component in registry.matching(name, [kind] if kind else checked):
            if isinstance(component.target, Path):
                raise UsageError(f"'{name}' is a trained policy. Check the learner that made it.")
            for instance in component.instances if name == component.name else [name]:
                groups.append(_subjects(registry, component.kind, instance, settings or {}, scope))
    for subjects in groups:
        choice = subjects[0].choice
        for one in checks_of(registry, choice.component.kind):
            title = one.__name__.replace("_", " ")
            if (
                one is learner_checks.learns
                and "quality" not in subjects[0].make_env(1).spec.metrics
            ):
                continue  # only a toy has a known solution
            if only is None or title in only:
                with scope:
                    problem = _run(one, subjects)
                yield Finding(
                    component=choice.name, kind=choice.component.kind, check=title, problem=problem
                )


def checks_of(registry: Registry, kind: str) -> Sequence[Check]:
    """The checks that a kind was registered with. Each takes a `Subject` and a `Case`."""
    place = registry.defined_kinds[kind].checks
    return pkgutil.resolve_name(place) if place else ()


def _subjects(
    registry: Registry, kind: str, name: str, overrides: Mapping[str, Any], scope: ExitStack
) -> list[Subject]:
    """The component under each of its `check_settings`, on each environment that suits it."""
    cls = registry.find(kind, name).load()
    overrides = {key.removeprefix(f"{kind}."): value for key, value in overrides.items()}
    tables = getattr(cls, "check_envs", None) or toys_for(needs_of(cls))
    if kind == "buffer" and not hasattr(cls, "check_envs") and needs_of(cls).images:
        tables = [*tables, tables[-1] | {"pixels": True}]
    envs = [{**table, "name": registry.name_of(table.get("name", ToyEnv))} for table in tables]
    subjects = []
    for values in getattr(cls, "check_settings", [{}]):
        choice = Choice.resolve(registry, kind, overridden({**values, "name": name}, overrides))
        worlds = [choice] if kind == "env" else [Choice.resolve(registry, "env", e) for e in envs]
        wrappers = (choice,) if kind == "wrapper" else ()
        own = [
            Subject(registry=registry, choice=choice, env=w, wrappers=wrappers, scope=scope)
            for w in worlds
        ]
        subjects += list(filter(_suits_its_parts, own)) or own  # or the checks say why none does
    return subjects


def _suits_its_parts(subject: Subject) -> bool:
    """A part, such as a learner's encoder, may need more than its owner does."""
    parts = (part for part in subject.choice.parts.values() if not part.pick)
    return not any(needs_of(part.cls).unmet_by(subject.make_env(1).spec) for part in parts)


def _run(one: Check, subjects: Sequence[Subject]) -> str | None:
    """Hypothesis looks for a small failure; then each subject gets one long case."""
    latest: list[tuple[Subject, Case]] = []
    horizons = [_horizon(subject) for subject in subjects]

    def attempt(subject: Subject, case: Case) -> None:
        latest[:] = [(subject, case)]
        one(subject, case)

    generated = hypothesis.settings(
        max_examples=_EXAMPLES.get(subjects[0].choice.component.kind, _USUAL_EXAMPLES),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )(
        hypothesis.given(
            st.sampled_from(subjects),
            st.builds(
                Case,
                copies=st.integers(1, 3),
                seed=st.integers(0, 2**31),
                steps=st.integers(1, _SHORT),
            ),
        )(attempt)
    )
    try:
        if one not in ONCE:
            generated()
        for subject, horizon in zip(subjects, horizons, strict=True):
            attempt(subject, Case(copies=2, seed=0, steps=_SHORT + horizon))
    except PLUGIN_FAULTS as error:
        return _explain(error, *latest[0])
    return None


def _horizon(subject: Subject) -> int:
    """Steps enough to see an episode end. A task that can't be built is the user's to mend."""
    try:
        return min(subject.make_env(1).spec.horizon or _LONGEST, _LONGEST)
    except UsageError:
        raise
    except PLUGIN_FAULTS:
        return 0  # the check itself will meet this error, and report it


def _explain(error: BaseException, subject: Subject, case: Case) -> str:
    while isinstance(error, BaseExceptionGroup):  # hypothesis groups failures that don't repeat
        error = error.exceptions[0]
    problem = str(error)
    if not isinstance(error, ContractError):
        frames = traceback.extract_tb(error.__traceback__)
        source = getattr(sys.modules.get(subject.choice.cls.__module__), "__file__", None)
        place = ([frame for frame in frames if frame.filename == source] or frames)[-1]
        problem = (
            f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
        )
    table = subject.env.to_table()
    name, given = table.pop("name").removeprefix(LOCAL), [f"{k}={v}" for k, v in table.items() if v]
    where = "" if subject.env is subject.choice else f", on {name} with {', '.join(given)}"
    return (
        f"{problem}\nSeen with copies={case.copies}, seed={case.seed}, steps={case.steps}{where}."
    )
