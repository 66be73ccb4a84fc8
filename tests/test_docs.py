"""The tutorials and the manual's example files work, and the reference is whole."""

import re

import pytest
from manual import DOCS, Reader, blocks

import marl_core
from marl_core.cli import main
from marl_core.cli.describe import describe_settings
from marl_core.plugins.registry import Registry
from marl_experiments.grid import expand

RESULTS = {  # what each tutorial tells its reader to look at
    "gymnasium-task": ["room.onnx", "runs/room/report.html"],
    "team": ["teams.png", "teams.tex", "runs/teams/report.html"],
    "network": ["runs/mine/report.html", "my-residual/src/marl_encoder_my_residual/encoder.py"],
    "mesh": ["lug.png", "lug.vtu", "finer.inp"],
    "stops": ["routes.csv", "routes.png"],
}


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(DOCS.glob("tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_ends_in_its_results(tmp_path, page):
    Reader(tmp_path).follow(page)
    assert [name for name in RESULTS[page.stem] if not (tmp_path / name).exists()] == []


def test_an_undocumented_public_name_fails_the_reference(tmp_path):
    pytest.importorskip("griffe")
    import reference_pages

    (module := tmp_path / "marl_x" / "__init__.py").parent.mkdir()
    source = '"""X."""\n__all__ = ["f"]\ndef f():\n    {}\n'
    module.write_text(source.format('"""F."""'))
    assert "::: marl_x.f" in reference_pages.python_pages([tmp_path])["marl_x"]
    module.write_text(source.format("pass"))
    with pytest.raises(reference_pages.UndocumentedError, match=r"marl_x\.f"):
        reference_pages.python_pages([tmp_path])


def test_the_settings_that_are_given_for_other_libraries_exist():
    text = (DOCS / "guides/other-libraries.md").read_text(encoding="utf-8")
    owners = {"learner": ("ppo", "sac", "qmix"), "buffer": ("rollout", "replay")}
    for kind, names in owners.items():
        known = {s["name"] for name in names for s in describe_settings(load(kind, name))}
        assert set() < set(re.findall(rf"`{kind}\.(\w+)", text)) <= known


def load(kind, name):
    return Registry().find(kind, name).load()


def test_the_example_configuration_runs(tmp_path):
    (tmp_path / "run.toml").write_text(blocks(DOCS / "guides/training.md", "toml")[0])
    assert marl_core.run(tmp_path / "run.toml", steps=1, out=tmp_path / "run").status == "finished"


def test_the_example_map_plays(tmp_path):
    (tmp_path / "map.toml").write_text(blocks(DOCS / "reference/battle.md", "toml")[0])
    settings = {"env.map": str(tmp_path / "map.toml")}
    assert marl_core.evaluate("focus-fire", env="battle", settings=settings).metrics["return"] > 0


def test_the_example_sweeps_and_table_are_valid(tmp_path):
    (tmp_path / "sweep.toml").write_text(blocks(DOCS / "guides/experiments.md", "toml")[0])
    examples = DOCS.with_name("examples")
    assert [len(expand(path / "sweep.toml")) for path in (tmp_path, examples)] == [20, 8]
    assert len(expand(examples / "battles.toml")) == 8
    table = {"similarity_table": str(examples / "similarity.csv")}
    assert marl_core.make_env("wireless", 1, table).file_digest


def test_the_manuals_inline_commands_run():
    """Those in running text that are whole, and only show something."""
    pages = [*DOCS.rglob("*.md"), *DOCS.parent.glob("packages/*/README.md")]
    text = " ".join(" ".join(page.read_text(encoding="utf-8").split()) for page in pages)
    commands = set(re.findall(r"`marl-core ((?:describe|list)[a-z: -]*)`", text))
    assert {"describe afem", "describe wireless"} <= commands
    assert [command for command in commands if main(command.split())] == []


@pytest.mark.parametrize("name", sorted({c["name"] for c in marl_core.list_components("env")}))
def test_an_environment_is_described_even_if_a_command_has_its_name(name):
    assert marl_core.describe(name)["kind"] == "env"
