import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from core_samples import CLASSES, metrics, outcome, train

import marl_core
from marl_core import UsageError
from marl_core.plugins.registry import Registry
from marl_core.toolkit import list_charts

OFFERS = """
    @hookimpl
    def marl_components():
        return [Component("{kind}", "{name}", "{target}", "Summary")]
"""


def names(kind):
    return [listing["name"] for listing in marl_core.list_components(kind)]


@pytest.mark.parametrize(
    "source",
    [
        "raise ImportError('no luck')",
        "raise SystemExit(3)",
        "@hookimpl\ndef marl_components():\n    return 1 / 0",
        "@hookimpl\ndef marl_components():\n    return ['not a component']",
        "@hookimpl\ndef marl_components():\n    return [Component('env', None, 'x:y', '')]",
        "@hookimpl\ndef marl_components():\n    return [Component(None, 'a', 'x:y', '')]",
        "@hookimpl\ndef marl_components():\n    return [Component('env', 'a', 'x:y', 3)]",
        "@hookimpl\ndef marl_components():\n    return [Component('env', 'a:', 'x:y', '', 'a:b')]",
        "@hookimpl\ndef marl_metrics(wrong_argument): ...",
        "@hookimpl\ndef marl_no_such_hook(): ...",
    ],
)
def test_a_broken_plugin_disables_only_itself(install, samples, caplog, source):
    install("broken_plugin", source)
    assert "toy" in names("env")
    (warning,) = caplog.messages
    assert "broken_plugin" in warning


@pytest.mark.parametrize("core", [">=7,<8", "[testing] (<0.1)", "~=9.1; python_version > '3'"])
def test_a_plugin_for_another_core_is_refused_by_name_and_never_imported(install, caplog, core):
    install("other_era", OFFERS.format(kind="env", name="relic", target="x:y"), core=core)
    with pytest.raises(UsageError, match="left out: other_era"):
        marl_core.make_env("relic")
    assert "is written for marl-core" in caplog.text
    assert "other_era" not in sys.modules


def test_a_malformed_range_of_core_disables_only_its_plugin(install, samples, caplog):
    install("garbled", OFFERS.format(kind="env", name="relic", target="x:y"), core=">>1")
    assert "toy" in names("env")
    assert "garbled" in caplog.text


def test_a_name_claimed_twice_is_an_error_when_used(install, samples):
    install("rival_plugin", OFFERS.format(kind="env", name="toy", target="x:y"))
    assert names("env").count("toy") == 2
    assert marl_core.describe("reinforce")["package"] == "sample_plugin"
    with pytest.raises(UsageError, match="both rival_plugin and sample_plugin"):
        marl_core.make_env("toy")


def test_a_target_is_imported_only_when_used(install):
    install("lazy_plugin", OFFERS.format(kind="gadget", name="fancy", target="absent_module:X"))
    assert names("gadget") == ["fancy"]
    with pytest.raises(UsageError, match=r"of lazy_plugin can't be loaded.*absent_module"):
        marl_core.describe("fancy")


def test_a_plugin_adds_a_command(install, cli):
    source = OFFERS.format(kind="command", name="greet", target="greeter:greet")
    install("greeter", source + "\n    def greet(name: str):\n        print('hello', name)\n")
    assert cli("greet", "you") == (0, "hello you\n", "")
    assert "greet" in cli("--help")[1]


def test_a_plugin_ships_a_preset_and_a_policy(install, samples, tmp_path):
    train(tmp_path / "source", env="toy", learner="reinforce")
    install(
        "shipper",
        """
        @hookimpl
        def marl_components():
            source = Path(__file__).parent.parent / "source"
            return [
                Component("preset", "recipe", source / "config.toml", ""),
                Component("policy", "shipped", source / "policy.safetensors", ""),
            ]
        """,
    )
    marl_core.run("recipe", out=tmp_path / "again", progress=False)
    assert outcome(tmp_path / "again") == outcome(tmp_path / "source")
    assert marl_core.evaluate("shipped") == marl_core.evaluate(tmp_path / "source")


def test_hooks_observe_a_run_and_one_that_fails_is_dropped(install, tmp_path, caplog):
    install(
        "watcher",
        """
        seen = []
        @hookimpl
        def marl_run_started(step): seen.append(("started", step))
        @hookimpl
        def marl_metrics(line): seen.append(line["step"])
        @hookimpl
        def marl_evaluation(policy, make_env):
            return {"probe/rows": len(make_env(2).reset({0: 0, 1: 1}).copy)}
        @hookimpl
        def marl_run_ended(result): seen.append(result.status)
        """,
    )
    install("faulty", "@hookimpl\ndef marl_metrics(): raise ValueError('oops')")
    install("confused", "@hookimpl\ndef marl_evaluation(): return {'a': 'not a number'}")
    train(tmp_path / "run", steps=100, components=CLASSES)
    assert sys.modules["watcher"].seen == [("started", 0), 0, 40, 80, 100, "finished"]
    assert [line.get("probe/rows") for line in metrics(tmp_path / "run")] == [2, None, None, 2]
    assert [message.split()[2] for message in caplog.messages] == ["confused", "faulty"]


def test_hooks_that_exit_or_give_nonsense_are_dropped(install, tmp_path, caplog):
    install("quitter", "@hookimpl\ndef marl_metrics(): raise SystemExit(0)")
    install("wordy", "@hookimpl\ndef marl_charts(): return 'A title'")
    assert train(tmp_path / "run").status == "finished"
    assert all(isinstance(chart, marl_core.Chart) for chart in list_charts())
    assert [message.split()[2] for message in caplog.messages] == ["quitter", "wordy"]


@pytest.mark.parametrize("target", ["exiting:X", "odd:Exiting", "odd:Crashing", "odd:Needy"])
@pytest.mark.parametrize("kind", ["env", "learner"])
def test_a_broken_component_leaves_the_others_described_and_paired(install, samples, kind, target):
    classes = """
    class Exiting:
        def __init__(self, *arguments): raise SystemExit(0)
    class Crashing:
        defaults = 3
        def __init__(self, *arguments): raise KeyError
    class Needy(Crashing):
        needs = "text"
    """
    install("odd", OFFERS.format(kind=kind, name="odd", target=target) + classes)
    (Path(sys.path[0]) / "exiting.py").write_text("raise SystemExit(0)")
    assert "reinforce" in marl_core.describe("toy")["pairs_with"]["learner"]
    pairs = marl_core.matrix(["toy"] if kind == "learner" else ())
    assert any(p["fits"] for p in pairs if (p["env"], p["learner"]) == ("toy", "reinforce"))


NOISY = """
    import atexit, ctypes, os
    from marl_core.testing import ToyEnv

    def chatter(*arguments):
        print("from Python")
        ctypes.CDLL(None).printf(b"from C")
        os.system("echo from a child")

    class Noisy(ToyEnv):
        def reset(self, seeds):
            chatter()
            return super().reset(seeds)

    def own(*, json: bool = False):
        print("[1]")

    chatter()
    atexit.register(chatter)

    @hookimpl
    def marl_components():
        return [Component("env", "noisy", Noisy, ""), Component("command", "own", own, "")]
"""


@pytest.mark.parametrize("command", ["list", "eval random --env noisy --episodes 1", "own"])
def test_nothing_that_a_plugin_prints_reaches_the_json(install, tmp_path, command):
    install("noisy", NOISY)
    program = Path(sys.executable).with_name("marl-core")
    done = subprocess.run(
        [program, *command.split(), "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert json.loads(done.stdout)
    assert all(f"from {source}" in done.stderr for source in ("Python", "C", "a child"))


class Watcher:
    steps = []

    @marl_core.hookimpl
    def marl_metrics(self, line):
        self.steps.append(line["step"])


@pytest.mark.parametrize("given", [Watcher, Watcher()])
def test_hooks_given_from_python_are_called(tmp_path, given):
    Watcher.steps.clear()
    train(tmp_path, steps=100, components=[given])
    assert Watcher.steps == [0, 40, 80, 100]


def test_a_hook_without_its_decorator_is_refused(tmp_path):
    class Forgetful:
        def marl_metrics(self, line): ...

    with pytest.raises(UsageError, match="marl_metrics lacks the decorator"):
        train(tmp_path, components=[Forgetful])


def test_a_plugin_installed_while_python_runs_is_found(install):
    for name in ("early", "late"):
        install(name, OFFERS.format(kind="env", name=name, target="marl_core.testing:ToyEnv"))
        assert Registry().find("env", name).package == name
