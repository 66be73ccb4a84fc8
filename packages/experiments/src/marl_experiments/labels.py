"""Naming methods and tasks by what the user varied."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from marl_core import UsageError
from marl_experiments.keys import Flat, differing, identity, text

Names = Mapping[str, str] | Collection[str]
"""New names by their old ones, or each as the text OLD=NEW."""


def differing_within(tables: Mapping[str, Flat], classes: Mapping[str, str]) -> dict[str, set[str]]:
    """For each table, the settings in which any two of its class differ."""
    by_class: dict[str, list[Flat]] = defaultdict(list)
    for key, table in tables.items():
        by_class[classes[key]].append(table)
    varied = {name: set(differing(alike)) for name, alike in by_class.items()}
    return {key: varied[classes[key]] for key in tables}


def labels_of(
    tables: Mapping[str, Flat],
    variants: Mapping[str, str | None],
    title: str,
    defaults: Mapping[str, Collection[str]] | None = None,
) -> dict[str, str]:
    """A variant's or component's name, and each difference that such a name doesn't account for.

    `title` is the setting that names the component. Each table's `defaults` are the settings that
    it left as that component has them.
    """
    named = all(variants.values())
    leads = {key: text(variants[key] if named else t.get(title, "")) for key, t in tables.items()}
    varied, anywhere = differing_within(tables, leads), set(differing(tables.values())) - {title}
    shown = {
        key: varied[key] | (set() if named else anywhere - set((defaults or {}).get(key, ())))
        for key in tables
    }
    for name in {key for table in tables.values() for key in table if key.endswith(".name")}:
        owners = {key: identity([t.get(name), named and leads[key]]) for key, t in tables.items()}
        section = name.removesuffix("name")
        for key, own in differing_within(tables, owners).items():
            shown[key] -= {k for k in shown[key] - own - {name} if k.startswith(section)}
    return {
        key: ", ".join(
            [
                leads[key],
                *(
                    f"{_short(k)}={text(table[k])}"
                    for k in table
                    if k in shown[key] and (k, table[k]) != ("extended_from", [])
                ),
            ]
        )
        for key, table in tables.items()
    }


def _short(key: str) -> str:
    return key.removesuffix(".name").removeprefix("learner.")


def new_names(rename: Names, labels: Collection[str]) -> dict[str, str]:
    """A label may hold "=" itself, so the longest that fits a text is its OLD."""
    pairs = list(rename.items()) if isinstance(rename, Mapping) else []
    for given in () if isinstance(rename, Mapping) else rename:
        fitting = (label for label in labels if given.startswith(f"{label}="))
        old = max(fitting, key=len, default=given.rpartition("=")[0] or given)
        pairs.append((old, given[len(old) + 1 :]))
    for old, new in pairs:
        if old not in labels:
            known = "; ".join(f"'{label}'" for label in sorted(labels)[:12])
            raise UsageError(f"No method, task or metric is called '{old}'. There are: {known}.")
        if not new.strip():
            raise UsageError(f"--rename takes OLD=NEW, and '{old}' has no new name.")
    return {old: text(new) for old, new in pairs}


def lead_of(label: str) -> str:
    """The name before any settings."""
    return label.partition(", ")[0]


def renamed(label: str, names: Mapping[str, str]) -> str:
    lead = lead_of(label)
    return names.get(label) or names.get(lead, lead) + label[len(lead) :]
