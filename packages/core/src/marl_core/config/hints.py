"""Pointing from a setting that doesn't exist to the one that was meant, in whichever table."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import attrs

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import Layer, merged
from marl_core.plugins.registry import Registry
from marl_core.plugins.settings import (
    UnknownSettingError,
    dotted,
    our_names,
    settings_called,
    settings_class,
)


def redirected(
    error: UnknownSettingError, registry: Registry, layer: Layer, own: Mapping[str, type]
) -> UsageError:
    """`own` has the settings classes of the run's own tables, by section."""
    sections = {**own, **dict(_component_sections(registry, layer))}
    found = {
        section: [dotted(section, name) for name in settings_called(error.key, cls)]
        for section, cls in sections.items()
    }
    names = [name for names in found.values() for name in names]
    if not names or found.get(error.section):
        return error
    same = len(names) == 1 and names[0].rpartition(".")[2] == error.key
    hint = f"Did you mean '{names[0]}'?" if same else our_names(names)
    if kwargs := re.search(" A keyword argument.*", str(error)):
        hint += kwargs[0]
    return UnknownSettingError(error.section, error.key, hint)


def _component_sections(registry: Registry, layer: Layer) -> Iterator[tuple[str, type]]:
    for kind in ("learner", "buffer", "env"):
        table = layer.get(kind)
        with suppress(UsageError):  # the setting is the first thing to mend
            if isinstance(table, Mapping) and isinstance(table.get("name"), str):
                cls = registry.find(kind, table["name"]).load()
                yield kind, settings_class(cls)
                if kind == "learner":
                    for name, declared in attrs.fields_dict(settings_class(cls)).items():
                        if isinstance(part := declared.metadata.get("default"), str):
                            yield (
                                f"learner.{name}",
                                settings_class(
                                    registry.find(declared.metadata["kind"], part).load()
                                ),
                            )
                    layer = merged(getattr(cls, "defaults", {}), layer)
