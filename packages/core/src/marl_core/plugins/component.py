"""What a plugin offers."""

import pkgutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from attrs import field, frozen
from attrs.validators import deep_iterable, instance_of, min_len

from marl_core.contracts.errors import UsageError, brief

_NAME: Any = [instance_of(str), min_len(1)]


@frozen
class Component:
    """One thing that a plugin offers.

    `kind` is one of core's, or a kind that a plugin defines. `target` is "module:attribute",
    or the path of a preset or trained policy. A name that ends in a colon is a family:
    "maze:" serves "maze:small", and its class is given "small" as a last argument.
    """

    kind: str = field(validator=_NAME)
    name: str = field(validator=_NAME)
    target: str | Path | type
    summary: str = field(validator=instance_of(str))
    # Members of a family, for `check` and `describe`.
    examples: tuple[str, ...] = field(
        default=(), validator=deep_iterable(_NAME, instance_of((tuple, list)))
    )
    package: str = ""  # this and the version are filled in by discovery
    version: str = ""

    @property
    def is_family(self) -> bool:
        return self.name.endswith(":")

    @property
    def instances(self) -> tuple[str, ...]:
        """Names under which it can be built."""
        return self.examples if self.is_family else (self.name,)

    def listing(self) -> dict[str, str]:
        return {
            key: getattr(self, key) for key in ("kind", "name", "package", "version", "summary")
        }

    def serves(self, name: str) -> bool:
        return name.startswith(self.name) if self.is_family else name == self.name

    def load(self) -> Any:
        """The class, function or path that `target` names."""
        if not isinstance(self.target, str):
            return self.target
        try:
            with redirect_stdout(sys.stderr):
                return pkgutil.resolve_name(self.target)
        except (UsageError, KeyboardInterrupt):
            raise  # in the first case, the module has said what it lacks
        except BaseException as error:
            raise UsageError(
                f"The {self.kind} '{self.name}' of {self.package} can't be loaded "
                f"({brief(error)}). Reinstall that package with its dependencies."
            ) from error


@frozen
class Kind:
    """A kind of component, such as "learner". Plugins define their own in `marl_kinds`."""

    name: str = field(validator=_NAME)
    methods: tuple[str, ...] = ()  # that a class must have to be of this kind
    checks: str | None = None  # "module:attribute" of the functions that `marl-core check` runs


CORE_KINDS = (
    Kind("env", ("reset", "step"), "marl_core.testing.env_checks:CHECKS"),
    Kind("wrapper", ("reset", "step"), "marl_core.testing.env_checks:CHECKS"),
    Kind("learner", ("act", "observe", "update"), "marl_core.testing.learner_checks:CHECKS"),
    Kind("buffer", ("add", "sample"), "marl_core.testing.buffer_checks:CHECKS"),
    Kind("shaper", ("shape",), "marl_core.testing.shaper_checks:CHECKS"),
    Kind("policy", ("act",), "marl_core.testing.policy_checks:CHECKS"),
    Kind("preset"),
    Kind("command"),
)
