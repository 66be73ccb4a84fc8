"""MkDocs hooks, which add the README, the changelog and the generated reference to the site."""

from pathlib import Path

import reference_pages
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
_pages: dict[str, str] = {}  # Markdown, by its path in the site


def on_config(config: MkDocsConfig) -> None:
    try:
        sections = {
            "Components": reference_pages.component_pages(),
            "Python": reference_pages.python_pages(ROOT.glob("packages/*/src")),
        }
        commands = reference_pages.command_page()
    except reference_pages.UndocumentedError as error:
        raise PluginError(str(error)) from None
    _pages.clear()
    _pages["reference/commands.md"] = commands
    (reference,) = (entry["Reference"] for entry in config.nav or () if "Reference" in entry)
    reference.append("reference/commands.md")
    for title, pages in sections.items():
        paths = {f"reference/{title.lower()}/{name}.md": text for name, text in pages.items()}
        _pages.update(paths)
        reference.append({title: list(paths)})
    for source, path in (("README.md", "index.md"), ("CHANGELOG.md", "changelog.md")):
        text = (ROOT / source).read_text(encoding="utf-8")
        _pages[path] = text.replace("](docs/", "](").replace("](CHANGELOG.md", "](changelog.md")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path, text in _pages.items():
        files.append(File.generated(config, path, content=text))
