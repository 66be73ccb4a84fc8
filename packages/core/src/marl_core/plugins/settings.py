"""Settings classes, and their strict conversion from and to plain data."""

import inspect
import math
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import attrs
import cattrs

from marl_core.contracts.errors import UsageError, suggestion

T = TypeVar("T")


def setting(
    default: T,
    doc: str,
    *validators: Callable[[Any, Any, Any], object],
    supersedes: tuple[str, ...] = (),
    known_as: str = "",
    auto: Callable[[str], T] | None = None,
) -> T:
    """A field of a settings class, with the line that `marl-core describe` shows for it.

    `supersedes` names settings that would change this one's meaning. When a user gives this
    one, those are not inherited from a policy. `known_as` lists, with spaces between them, the
    names that other libraries give it. A user who tries one of those is told this one.
    `auto` gives, from the run's device, what the value "auto" stands for. The run records that.
    """
    value = attrs.Factory(default.copy) if isinstance(default, dict) else default
    check: Any = attrs.validators.optional(list(validators)) if validators else None
    metadata = {"doc": doc, "supersedes": supersedes, "known_as": known_as.split(), "auto": auto}
    return typing.cast("T", attrs.field(default=value, validator=check, metadata=metadata))


@attrs.frozen
class NoSettings:
    """The settings of a component that declares no `Settings` class."""


class UnknownSettingError(UsageError):
    """`key` is no setting of the table `section`."""

    def __init__(self, section: str, key: str, hint: str) -> None:
        super().__init__(f"There is no setting '{dotted(section, key)}'. {hint}")
        self.section, self.key = section, key

    def __reduce__(self) -> tuple[Any, ...]:
        return UsageError, self.args


def dotted(section: str, key: str) -> str:
    return f"{section}.{key}" if section else key


def settings_called(key: str, cls: type) -> list[str]:
    """The settings that have this name, here or in other libraries."""
    fields = attrs.fields_dict(cls).items()
    return [name for name, field in fields if key in (name, *field.metadata.get("known_as", ()))]


def our_names(names: Iterable[str]) -> str:
    return "Here that is set by " + " or ".join(f"'{name}'" for name in names) + "."


def settings_class(component: object) -> type:
    cls: type = getattr(component, "Settings", NoSettings)
    plain = (one for one in cls.__mro__ if "__attrs_attrs__" not in vars(one))
    if not attrs.has(cls) or any(
        not key.startswith("_") for one in plain for key in inspect.get_annotations(one)
    ):
        raise UsageError(
            f"{cls.__qualname__} is not an attrs class, so its fields would be no settings. "
            "Decorate it with @attrs.frozen."
        )
    return cls


def structure(cls: type[T], values: object, section: str, registry: object = None) -> T:
    """Build a settings class. `section` is where the values stand, such as "learner"."""
    prefix = f"{section}." if section else ""
    if not isinstance(values, Mapping):
        raise UsageError(f"'{section}' must be a table of settings, not {values!r}.")
    fields = attrs.fields_dict(attrs.resolve_types(typing.cast("Any", cls)))
    converted = {}
    for key, value in values.items():
        if key not in fields:
            known = [prefix + name for name in settings_called(key, cls)]
            hint = our_names(known) if known else suggestion(key, fields)
            if "kwargs" in fields:
                hint += f" A keyword argument is written {prefix}kwargs.{key}."
            raise UnknownSettingError(section, key, hint)
        if resolve := fields[key].metadata.get("resolve"):  # it is `chosen`
            converted[key] = resolve(value, prefix + key, registry)
        else:
            converted[key] = _convert(value, fields[key].type, prefix + key)
    for key, field in fields.items():
        if key not in converted and field.default is attrs.NOTHING:
            raise UsageError(f"The setting '{prefix}{key}' has no default. Give it a value.")
        if key not in converted and registry and "resolve" in field.metadata:
            # Left to its factory, a default component would look up every plugin again.
            converted[key] = field.metadata["resolve"]({}, prefix + key, registry)
    try:
        return cls(**converted)
    except (ValueError, TypeError) as error:
        where = f" in [{section}]" if section else ""
        raise UsageError(f"Bad setting{where}: {error.args[0]}") from error


def unstructure(value: Any) -> Any:
    """Settings as plain data. TOML has no null, so what is None is left out."""
    if hasattr(value, "to_table"):  # a chosen component
        return value.to_table()
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, Mapping):
        return {key: unstructure(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [unstructure(item) for item in value]
    return value


def default_of(field: Any) -> Any:
    """A setting's default as plain data; None if it is unset or has none."""
    if field.default is attrs.NOTHING:
        return None
    return unstructure(
        field.default.factory() if hasattr(field.default, "factory") else field.default
    )


def describe_type(annotation: Any) -> str:
    """A type in a user's words."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return "one of " + ", ".join(map(repr, arguments))
    if origin in (types.UnionType, typing.Union):
        return " or ".join(describe_type(a) for a in arguments if a is not types.NoneType)
    if origin in (tuple, list):
        count = "" if origin is list or ... in arguments else f" of {len(arguments)}"
        return f"a list{count}, each {describe_type(arguments[0])}"
    words = {bool: "true or false", int: "a whole number", float: "a finite number", str: "text"}
    return words.get(annotation, "a table")


def _storable(value: object, path: str) -> Any:
    """A free-form value as `config.toml` will give it back, so that a resumed run gets the same."""
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _storable(item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(item, path) for item in value]
    if type(value) in (bool, int, str):
        return value
    if isinstance(value, float) and not math.isnan(value):
        return float(value)
    raise UsageError(
        f"'{path}' is {value!r}, which a run's configuration can't hold. "
        "Use numbers, text, true or false, lists and tables."
    )


def _convert(value: object, annotation: Any, path: str) -> Any:
    if typing.get_origin(annotation) is types.UnionType and value is not None:
        kinds = [kind for kind in typing.get_args(annotation) if kind is not types.NoneType]
        annotation = kinds[0] if len(kinds) == 1 else annotation
    free_form = typing.get_origin(annotation) is dict or annotation == tuple[Any, ...]
    if free_form and isinstance(value, dict | list | tuple):
        value = _storable(value, path)
    if attrs.has(annotation):
        return structure(annotation, value, path)
    item: Any = (typing.get_args(annotation) or [None])[0]
    if typing.get_origin(annotation) is tuple and attrs.has(item) and isinstance(value, list):
        return tuple(structure(item, entry, path) for entry in value)
    try:
        return _CONVERTER.structure(value, annotation)
    except Exception as error:
        raise UsageError(f"'{path}' must be {describe_type(annotation)}, not {value!r}.") from error


def _exactly(value: object, kind: type) -> object:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _number(value: Any, kind: type) -> object:
    """1e6 is a whole number, and 2 is a float; 2.7 is not whole, and true is no number."""
    if isinstance(value, bool) or not math.isfinite(value) or kind(value) != value:
        raise TypeError(value)
    return kind(value)


def _strict_converter() -> cattrs.Converter:
    converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
    converter.register_structure_hook(bool, _exactly)
    converter.register_structure_hook(str, _exactly)
    converter.register_structure_hook(int, _number)
    converter.register_structure_hook(float, _number)

    # cattrs would take any iterable for a list, text included, and a list of pairs for a table.
    lenient = converter.copy()
    containers: tuple[object, ...] = (tuple, list, dict)

    def container(value: object, annotation: Any) -> object:
        is_table = typing.get_origin(annotation) is dict
        if not isinstance(value, dict if is_table else (tuple, list)):
            raise TypeError(value)
        return lenient.structure(value, annotation)

    converter.register_structure_hook_func(
        lambda annotation: typing.get_origin(annotation) in containers, container
    )
    return converter


_CONVERTER = _strict_converter()
