"""What every check works with: a subject, a generated case, and ways to compare results."""

import json
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any, TypeVar

import attrs
import numpy as np
from attrs import field, frozen

from marl_core.contracts.plain_data import State
from marl_core.contracts.protocols import Env
from marl_core.contracts.records import Context
from marl_core.plugins.choice import Choice
from marl_core.plugins.registry import Registry
from marl_core.runtime.building import Form, build_env, build_on
from marl_core.storage import archive

T = TypeVar("T")


class ContractError(AssertionError):
    """A component broke a contract."""


@frozen(kw_only=True)
class Subject:
    """A component with one choice of settings, and the environment that it is tried on."""

    registry: Registry
    choice: Choice
    env: Choice
    wrappers: tuple[Choice, ...] = ()
    scope: ExitStack = field(eq=False, repr=False)  # closes after each check
    _kept: dict[object, Any] = field(factory=dict, init=False, eq=False, repr=False)

    def shared(self, work: Callable[["Subject", "Case"], T], case: "Case") -> T:
        """Its result, found once for all the checks, none of which may change it."""
        if (work, case) not in self._kept:
            self._kept[work, case] = work(self, case)
        result: T = self._kept[work, case]
        return result

    def make_env(self, copies: int) -> Env:
        acts = self.choice.component.kind in ("learner", "policy")
        form = Form.taken_by(self.choice) if acts else Form()
        return build_env(self.registry, self.env, self.wrappers, copies, form)

    def build(self, env: Env, copies: int, seed: int) -> Any:
        context = Context(spec=env.spec, copies=copies, seed=seed, steps=100, scope=self.scope)
        return build_on(self.choice, context, env)


@frozen(kw_only=True)
class Case:
    """One generated case of a contract check: a number of copies, a seed and a number of steps."""

    copies: int
    seed: int
    steps: int  # calls of `Env.step`


Check = Callable[[Subject, Case], None]
"""A contract check, which raises `ContractError` if the subject fails on the case."""

ONCE: set[Check] = set()


def once(check: Check) -> Check:
    """Mark a check as too slow for generated cases, so that it gets only one long case."""
    ONCE.add(check)
    return check


def leaving_global_generators(use: Check) -> Check:
    """A check that using the component draws nothing from a generator that the process shares."""

    def global_generators_are_left_alone(subject: Subject, case: Case) -> None:
        case = attrs.evolve(case, steps=min(case.steps, 50))
        use(subject, case)  # what it imports at first use may seed them
        random.random(), np.random.random()  # so that seeding them again shows too
        before = _global_states()
        use(subject, case)
        for name, state in _global_states().items():
            require(
                state == before[name],
                f"It seeds or draws from the global generator of {name}, which no checkpoint "
                "holds. Make your own from the seed given: np.random.default_rng(seed).",
            )

    return once(global_generators_are_left_alone)


def _global_states() -> dict[str, object]:
    legacy: Any = np.random.get_state()
    states: dict[str, object] = {
        "`random`": random.getstate(),
        "`np.random`": (legacy[1].tobytes(), legacy[2]),
    }
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy().tobytes()
    return states


def require(condition: object, problem: str) -> None:
    """Raise `ContractError` with this problem unless the condition holds."""
    if not condition:
        raise ContractError(problem)


def require_same(expected: object, found: object, problem: str, *, exact: bool = True) -> None:
    """Raise `ContractError` unless two nested values are equal.

    Without `exact`, floats may differ by the rounding that another batch size brings.
    """
    if where := _difference(expected, found, "", exact):
        raise ContractError(f"{problem} The first difference: {where}.")


@contextmanager
def unchanged(by: str, **values: object) -> Iterator[None]:
    """A context manager that raises `ContractError` if the values are mutated within it."""
    before = deepcopy(values)
    yield
    require_same(before, values, f"{by} wrote to what it was given. Work on a copy.")


def through_disk(state: State) -> State:
    """A state as a checkpoint gives it back."""
    tree, arrays = archive.flatten(state)
    return archive.unflatten(json.loads(json.dumps(tree)), deepcopy(arrays))


def _difference(a: Any, b: Any, path: str, exact: bool) -> str | None:
    if attrs.has(type(a)) and type(a) is type(b):
        a, b = attrs.asdict(a, recurse=False), attrs.asdict(b, recurse=False)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        if a.keys() != b.keys():
            return f"{path} has the keys {list(b)}, not {list(a)}"
        untimed = (key for key in a if not str(key).endswith("/seconds"))
        parts = [(a[key], b[key], f"{path}.{key}".lstrip(".")) for key in untimed]
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple):
        if len(a) != len(b):
            return f"{path} has {len(b)} entries, not {len(a)}"
        parts = [
            (x, y, f"{path}[{i}]" if path else f"number {i + 1}")
            for i, (x, y) in enumerate(zip(a, b, strict=True))
        ]
    else:
        return _leaf_difference(np.asarray(a), np.asarray(b), path, exact)
    return next(filter(None, (_difference(*part, exact) for part in parts)), None)


def _leaf_difference(a: Any, b: Any, path: str, exact: bool) -> str | None:
    if (a.shape, a.dtype.kind) != (b.shape, b.dtype.kind):
        return f"{path} is {b.dtype}{list(b.shape)}, not {a.dtype}{list(a.shape)}"
    if a.dtype == b.dtype != object and a.tobytes() == b.tobytes():
        return None
    if a.dtype.kind == "f":
        tolerance = 0 if exact else 1e-5
        same = np.isclose(a, b, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        same = np.asarray(a == b)
    if same.all():
        return None
    index = tuple(np.argwhere(~same)[0].tolist())
    return f"{path}{list(index) or ''} is {b[index]}, not {a[index]}"
