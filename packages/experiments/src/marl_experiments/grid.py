"""From a sweep's file to its runs, all checked."""

import hashlib
import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

import marl_core
from marl_core import UsageError
from marl_core.toolkit import (
    Plan,
    UserClasses,
    names_env,
    overridden,
    plan,
    read_config,
    read_policy,
    with_class_names,
)
from marl_experiments.keys import Flat, differing, flatten, identity, text
from marl_experiments.layout import Manifest

MAX_RUNS = 10_000
FILE_DIGESTS = "the digest of the environment's files"
SOURCE_DIGEST = "the digest of your own code"
_LONGEST_NAME = 100
_SEED = re.compile(r"seed=\d+(-[0-9a-f]{8})?$")


@frozen(kw_only=True)
class Point:
    name: str  # of its folder
    variant: str | None
    config: dict[str, Any]  # what `marl_core.run` is given
    stated: list[str]  # the dotted keys that the sweep's file gives
    resolved: dict[str, Any]  # what its `config.toml` will hold
    imports: list[str]  # the user's own modules that it names
    inputs: Flat  # digests of the policy that it starts from, and of the environment's files


def read_sweep(source: str | Path | Mapping[str, Any]) -> dict[str, Any]:
    """From a TOML file, an installed sweep's name, or a mapping."""
    if isinstance(source, Mapping):
        return read_config(source)
    path = Path(source)
    if str(source) == path.name and path.suffix != ".toml" and not path.is_file():
        return read_config(tomllib.loads(marl_core.describe(path.name, "sweep")["text"]))
    return read_config(path)


def expand(
    source: str | Path | Mapping[str, Any],
    *,
    here: bool = True,
    own: UserClasses | None = None,
    earlier: Manifest | None = None,
) -> list[Point]:
    """Each variant at each combination of the lists.

    Unless it runs `here`, no device is tried. `own` gathers the classes that the source holds.
    A sweep that has an `earlier` manifest keeps the defaults that it began with.
    """
    own = own or UserClasses()
    base = with_class_names(read_sweep(source), own.add)
    has_claims = base.pop("claims", None)
    if "tune" in base:
        raise UsageError("A file with a [tune] table is for `marl-core tune`.")
    axes, variants = _axes(base.pop("sweep", {})), _variants(base.pop("variants", {}))
    if not axes and None in variants:
        raise UsageError("There is nothing to sweep. Add a table such as [sweep] seed = [0, 1, 2].")
    if has_claims and axes.keys() - {"seed"}:
        raise UsageError("Claims compare variants, so their [sweep] may list only seeds.")
    if (count := len(variants) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise UsageError(f"This sweep has {count:,} runs, and the limit is {MAX_RUNS:,}.")
    planner, points = Planner(here, own), dict[str, Point]()
    # Seeds change slowest, so that a sweep that is cut short has some of everything.
    keys = sorted(axes, key=lambda key: key != "seed")
    for values in itertools.product(*(axes[key] for key in keys)):
        chosen = dict(zip(keys, values, strict=True))
        for variant, changes in variants.items():
            if both := [key for key, _ in leaves(changes) if key in chosen]:
                raise UsageError(f"'{both[0]}' is both swept and set by the variant '{variant}'.")
            name = folder_name(variant, chosen)
            try:
                point = planner.point(name, variant, [base, changes, chosen])
                if kept := _earlier_defaults(point, earlier or {}):
                    stated, point = (
                        point.stated,
                        planner.point(name, variant, [base, changes, chosen, kept]),
                    )
                    point = evolve(point, stated=stated)
            except UsageError as error:
                raise UsageError(f"In the run {name}: {error} Nothing was started.") from error
            twin = points.setdefault(identity([point.resolved, point.inputs]), point)
            if twin is not point:
                raise UsageError(f"The runs {twin.name} and {name} are the same. Remove one.")
    return list(points.values())


def _earlier_defaults(point: Point, earlier: Manifest) -> Flat:
    """The defaults that have changed since this run, or another seed of it, was planned."""
    seedless = _SEED.sub("", point.name)
    entry = earlier.get(point.name) or next(
        (e for name, e in earlier.items() if _SEED.sub("", name) == seedless), None
    )
    if entry is None:
        return {}
    old, new = flatten(entry["resolved"]), flatten(point.resolved)
    changed = set(differing([old, new])) - {"seed"}
    stated = {*point.stated, *entry["stated"]}
    if changed & {*stated, *(f"{key}.name" for key in stated)}:
        return {}  # the file itself has changed
    # A name with a colon could import a module, which a folder alone may not cause.
    return {
        key: old[key]
        for key in changed & old.keys()
        if ":" not in str(old[key]) and not key.startswith(("shapers", "wrappers", "init_from"))
    }


def folder_name(variant: str | None, chosen: Flat) -> str:
    """Readable and harmless. A digest keeps apart any names that lose something on the way."""
    keys = sorted(chosen, key=lambda key: (key == "seed", key))
    parts = [f"{key.removesuffix('.name')}={text(chosen[key])}" for key in keys]
    full = ",".join(parts if variant is None else [variant, *parts])
    name = re.sub(r"[^a-z0-9_.,=-]+", "-", full.lower())[:_LONGEST_NAME].strip("-.")
    if name and name == full:
        return name
    return f"{name or 'run'}-{hashlib.sha256(identity([variant, chosen]).encode()).hexdigest()[:8]}"


def leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads a dotted key without quotes as nested tables."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _axes(table: object) -> dict[str, list[Any]]:
    if not isinstance(table, Mapping):
        raise UsageError("'sweep' must be a table of lists, written under [sweep].")
    if "variants" in table:
        raise UsageError("A variant is a table of its own, written [variants.NAME].")
    axes: dict[str, list[Any]] = {}
    for key, values in leaves(table):
        if not isinstance(values, list) or not values:
            raise UsageError(f"In [sweep], '{key}' must be a list of values, not {values!r}.")
        if axes.setdefault(key, values) is not values:
            raise UsageError(f"In [sweep], '{key}' is given twice.")
    return axes


def _variants(table: object) -> dict[str | None, Mapping[str, Any]]:
    if not isinstance(table, Mapping) or not all(isinstance(v, Mapping) for v in table.values()):
        raise UsageError("Write each variant as a table, [variants.NAME], of settings to change.")
    return dict(table) or {None: {}}


class Planner:
    """Builds a configuration once, however many seeds it has."""

    def __init__(self, here: bool, own: UserClasses) -> None:
        self._own = own
        self._here, self._preset = here, cache(read_config)
        self._plans: dict[str, Plan] = {}

    def point(self, name: str, variant: str | None, layers: list[Mapping[str, Any]]) -> Point:
        presets = [text(layer["preset"]) for layer in layers if "preset" in layer]
        env_named = any(map(names_env, layers))
        config = self._preset(presets[-1], env_named=env_named) if presets else {}
        for layer in layers:
            config = overridden(config, {k: v for k, v in layer.items() if k != "preset"})

        key, seed, device = identity(config | {"seed": 0}), config.get("seed"), config.get("device")
        elsewhere = not self._here and re.fullmatch(r"cuda(:\d+)?", str(device))
        if key not in self._plans or not (type(seed) is int and seed >= 0):
            self._plans[key] = plan(
                config | ({"device": "cpu"} if elsewhere else {}), self._own.trusted
            )
            seed = self._plans[key].config["seed"]
        planned = self._plans[key]
        resolved = planned.config | {"seed": seed} | ({"device": device} if elsewhere else {})
        initial = policy_digest(config["init_from"]) if "init_from" in config else None
        inputs: Flat = {"init_from": initial, FILE_DIGESTS: planned.file_digests}
        if planned.source_digest:
            inputs[SOURCE_DIGEST] = planned.source_digest
        return Point(
            name=name,
            variant=variant,
            config=config,
            resolved=resolved,
            stated=list(flatten(config)),
            imports=planned.imports,
            inputs=inputs,
        )


def policy_digest(source: str | Path) -> str:
    digest = hashlib.sha256()
    pending: list[Any] = [read_policy(source).policy]
    while pending:
        node = pending.pop()
        if isinstance(node, dict | list):
            pending += node.values() if isinstance(node, dict) else node
        else:
            digest.update(node.tobytes() if hasattr(node, "tobytes") else repr(node).encode())
    return digest.hexdigest()[:8]
