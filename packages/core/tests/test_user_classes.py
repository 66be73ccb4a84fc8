"""`module:Class` names a component, but a folder alone never causes an import."""

import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from core_samples import outcome

import marl_core
from marl_core.contracts import optional
from marl_core.toolkit import import_own

SOURCE = """
from pathlib import Path
from core_samples import Reinforce, StepList

Path("imported").touch()

class Mine(Reinforce):
    pass
"""
RUN = ("run", "--env", "toy", "--steps", 20, "--out", "run")


@pytest.fixture
def module(tmp_path, samples):
    def forget():
        sys.modules.pop("mine", None)
        (tmp_path / "imported").unlink(missing_ok=True)

    (tmp_path / "mine.py").write_text(SOURCE)
    yield forget
    forget()


@pytest.mark.parametrize(
    "command",
    [
        ("eval", "run"),
        ("eval", "run/best.safetensors"),
        ("resume", "run", "--steps", 30),
        ("run", "run/config.toml"),
        ("run", "--init-from", "run", "--steps", 5),
    ],
)
def test_a_stored_name_is_imported_only_when_the_user_allows_it(cli, module, command):
    status, output, _ = cli(*RUN, "--learner", "mine:Mine")
    assert (status, "eval run --import mine" in output) == (0, True)
    module()
    status, _, errors = cli(*command)
    assert (status, "add --import mine" in errors, Path("imported").exists()) == (2, True, False)
    assert cli(*command, "--import", "mine")[0] == 0


def test_a_class_and_its_name_stand_for_each_other(cli, module):
    cls = import_own("mine").Mine
    marl_core.run(env="toy", learner=cls, steps=20, out="by-class", progress=False)
    marl_core.run(env="toy", learner="mine:Mine", steps=20, out="by-name", progress=False)
    scores = marl_core.evaluate("by-class", components=["mine"]).metrics
    assert marl_core.evaluate("by-name", components=[cls]).metrics == scores


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine:Mien", "Did you mean 'Mine'"),
        ("mine:StepList", "is no learner: it has no method `act`"),
        ("yours:Mine", "run from the folder that holds it"),
        ("broken:Mine", "See line 2 of"),
    ],
)
def test_a_wrong_name_is_explained(cli, module, name, message):
    Path("broken.py").write_text("\nimport not_installed\n")
    status, _, errors = cli(*RUN, "--learner", name)
    assert (status, message in errors, Path("run").exists()) == (2, True, False)


def test_a_callback_sees_the_metrics_and_stops_a_run_that_then_resumes_exactly(cli, samples):
    seen, config = [], {"env": "toy", "learner": "reinforce", "steps": 50, "log_every": 10}

    def callback(line):
        seen.append(line)
        return np.int64(line["step"]) < 20

    result = marl_core.run(config, out="stopped", callback=callback, progress=False)
    assert (result.status, result.step) == ("interrupted", 20)
    assert marl_core.resume("stopped", callback=seen.append, progress=False).status == "finished"
    marl_core.run(config, out="whole", progress=False)
    assert seen == marl_core.read_run("stopped").metrics
    assert outcome(Path("stopped")) == outcome(Path("whole"))


def test_every_attribute_that_core_looks_for_on_a_component_is_declared():
    source = "".join(
        p.read_text(encoding="utf-8") for p in Path(marl_core.__file__).parent.rglob("*.py")
    )
    owners = r"(?:\w+\.)*(?:cls|env|world|learner|target|component|one|load\(\))"
    sought = set(re.findall(rf'attr\(\s*{owners}, "(\w+)"', source))
    protocols = [cls for cls in vars(optional).values() if isinstance(cls, type)]
    declared = {name for cls in protocols for name in (*vars(cls), *inspect.get_annotations(cls))}
    assert len(sought) > 12
    assert sought - {"inner_actions", "__getattr__"} <= declared
