"""The reference, as Markdown that is generated from the installed code."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import griffe

import marl_core
from marl_core.cli.app import build_app
from marl_core.cli.describe import describe_settings
from marl_core.contracts.needs import needs_of
from marl_core.plugins.registry import Registry

_PUBLIC_SUBPACKAGES = {"marl_core": ("toolkit", "testing"), "marl_algo_common": ("kernels",)}


class UndocumentedError(Exception):
    """A public name has no docstring, or a setting has no help."""


def _require_documented(missing: list[str]) -> None:
    if missing:
        raise UndocumentedError(f"These are public and undocumented: {', '.join(missing)}.")


def python_pages(source_folders: Iterable[Path]) -> dict[str, str]:
    """A page of mkdocstrings directives for each public module."""
    folders = sorted(source_folders)
    loader = griffe.GriffeLoader(search_paths=folders)
    packages = [file.parent.name for folder in folders for file in folder.glob("*/__init__.py")]
    modules: list[Any] = []
    for name in sorted(packages, key=lambda name: (name != "marl_core", name)):
        package = loader.load(name)
        modules += [package, *(package[part] for part in _PUBLIC_SUBPACKAGES.get(name, ()))]
    pages, missing = {}, []
    for module in modules:
        names = sorted(map(str, module.exports or ()), key=str.lower)
        missing += [f"{module.path}.{name}" for name in names if not module[name].docstring]
        directives = [f"::: {module.path}.{name}" for name in names]
        summary = module.docstring.value.partition("\n\n")[0]
        pages[module.path] = "\n\n".join([f"# {module.path}", summary, *directives])
    _require_documented(missing)
    return pages


def component_pages() -> dict[str, str]:
    """A page for each kind of component, with every component's settings or its file."""
    pages: dict[str, list[str]] = {}
    for component in Registry().components:
        if component.kind != "command" and component.package.startswith("marl-"):
            page = pages.setdefault(component.kind, [f"# {component.kind}"])
            page += _component_section(component)
    return {kind: "\n\n".join(parts) for kind, parts in pages.items()}


def _component_section(component: marl_core.Component) -> Iterator[str]:
    yield f"## `{component.name}`"
    yield f"{component.summary.rstrip('.')}. It comes from `{component.package}`."
    target = component.load()
    if isinstance(target, Path):
        if target.suffix == ".toml":
            yield f"```toml\n{target.read_text(encoding='utf-8')}```"
        return
    if needs := needs_of(target).phrases():
        yield f"It needs {', '.join(needs)}."
    if defaults := getattr(target, "defaults", None):
        yield f"Its runs have these defaults: `{json.dumps(defaults)}`."
    if settings := describe_settings(target):
        _require_documented([f"{component.name}.{s['name']}" for s in settings if not s["doc"]])
        rows = map(_setting_row, settings)
        yield "\n".join(["| Setting | Type | Default | Meaning |", "|---|---|---|---|", *rows])


def _setting_row(setting: dict[str, Any]) -> str:
    default = "unset" if setting["default"] is None else f"`{json.dumps(setting['default'])}`"
    cells = f"`{setting['name']}`", setting["type"], default, setting["doc"]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def command_page() -> str:
    """Every command and subcommand, with its options."""
    names = [name for name in build_app([]) if not name.startswith("-")]
    return "\n\n".join(["# Commands", *map(_command_section, names)])


def _command_section(name: str) -> str:
    root = build_app([name])
    command = root[name]
    command.default_parameter = root.default_parameter  # which it inherits only when it is run
    return command.generate_docs(heading_level=2)
