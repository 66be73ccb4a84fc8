"""The manual's examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import marl_core
from marl_core.cli import main
from marl_experiments.grid import expand

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in sorted(DOCS.glob("*.md")) if blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_a_pages_python_runs(tmp_path, page):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks(page, "python"))],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_the_example_configuration_runs(tmp_path):
    (tmp_path / "run.toml").write_text(blocks(DOCS / "usage.md", "toml")[0])
    assert marl_core.run(tmp_path / "run.toml", steps=1, out=tmp_path / "run").status == "finished"


def test_the_example_map_plays(tmp_path):
    (tmp_path / "map.toml").write_text(blocks(DOCS / "battle.md", "toml")[0])
    settings = {"env.map": str(tmp_path / "map.toml")}
    assert marl_core.evaluate("focus-fire", env="battle", settings=settings).metrics["return"] > 0


def test_the_example_sweeps_and_table_are_valid(tmp_path):
    (tmp_path / "sweep.toml").write_text(blocks(DOCS / "experiments.md", "toml")[0])
    examples = DOCS.with_name("examples")
    assert [len(expand(path / "sweep.toml")) for path in (tmp_path, examples)] == [20, 8]
    assert len(expand(examples / "battles.toml")) == 8
    table = {"similarity_table": str(examples / "similarity.csv")}
    assert marl_core.make_env("wireless", 1, table).file_digest


def test_the_manuals_inline_commands_run():
    """Those in running text that are whole, and only show something."""
    pages = [*DOCS.glob("*.md"), *DOCS.parent.glob("packages/*/README.md")]
    text = " ".join(" ".join(page.read_text(encoding="utf-8").split()) for page in pages)
    commands = set(re.findall(r"`marl-core ((?:describe|list)[a-z: -]*)`", text))
    assert {"describe afem", "describe wireless"} <= commands
    assert [command for command in commands if main(command.split())] == []


@pytest.mark.parametrize("name", sorted({c["name"] for c in marl_core.list_components("env")}))
def test_an_environment_is_described_even_if_a_command_has_its_name(name):
    assert marl_core.describe(name)["kind"] == "env"
