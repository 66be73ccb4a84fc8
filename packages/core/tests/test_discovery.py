import sys

import pytest
from core_samples import CLASSES, metrics, outcome, train

import marl_core
from marl_core import UsageError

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
