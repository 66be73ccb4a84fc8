import json
import tomllib

import pytest

import marl_core
from marl_core.cli.templates.env import MyEnv
from marl_core.cli.templates.learner import MyLearner
from marl_core.testing import check


@pytest.mark.parametrize("kind", ["env", "learner", "buffer", "shaper"])
def test_a_new_plugin_is_listed_and_keeps_its_contract(cli, install, monkeypatch, tmp_path, kind):
    assert cli("new", kind, "Step-2")[0] == 0
    project = tomllib.loads((tmp_path / "Step-2/pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["marl_core"].values()
    monkeypatch.syspath_prepend(tmp_path / "Step-2/src")
    core = project["dependencies"][0].removeprefix("marl-core")
    install(f"new_{kind}", f"from {module} import marl_components", core=core)
    assert "Step-2" in [listing["name"] for listing in json.loads(cli("list", kind, "--json")[1])]
    check("Step-2", kind=kind)


def test_the_learner_learns_the_environment(tmp_path):
    result = marl_core.run(env=MyEnv, learner=MyLearner, steps=20_000, out=tmp_path, progress=False)
    assert marl_core.read_run(tmp_path).metrics[0]["eval/arrived"] == 0
    assert result.evaluation["arrived"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("enviroment", "maze"), "no template"),
        (("env", "../maze"), "can't be a name"),
        (("env", "maze\n"), "can't be a name"),
        (("shaper", "scale"), "taken by marl-core"),
        (("env", "maze", "--out", "."), "already in use"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "mine.txt").touch()
    status, _, errors = cli("new", *arguments)
    assert (status, message in errors) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
