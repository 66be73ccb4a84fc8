import io
import json
import shlex
from unittest.mock import Mock

import pytest
from core_samples import outcome
from rich.console import Console

from marl_core.runtime import progress_bar
from marl_core.testing import ToyEnv

RUN = ["run", "--env", "toy", "--learner", "reinforce", "--steps", "60"]

pytestmark = pytest.mark.usefixtures("samples")


def test_list_and_describe(cli):
    status, out, _ = cli("list", "learner", "--json")
    listing = {"kind": "learner", "name": "reinforce", "package": "sample_plugin", "version": "1.0"}
    assert status == 0
    assert listing | {"summary": "A [bold]learner"} in json.loads(out)
    assert "A [bold]learner" in cli("list")[1]
    about = json.loads(cli("describe", "reinforce", "--json")[1])
    assert about["settings"] == [
        {"name": "rate", "type": "a finite number", "default": 0.03, "doc": "Step size."}
    ]
    assert "toy" in about["pairs_with"]["env"]
    assert "reinforce" in cli("describe", "toy")[1]


def test_the_closing_summary_gives_commands_that_work(cli):
    status, out, err = cli(*RUN, "--out", "my run's [folder]")
    assert status == 0
    assert "60/60" in err
    assert "\x1b" not in err
    commands = [
        shlex.split(line)[1:] for line in out.splitlines() if line.startswith("  marl-core")
    ]
    assert [cli(*command)[0] for command in commands] == [0, 0, 0]
    assert json.loads(cli("resume", "my run's [folder]", "--json")[1])["step"] == 120


def test_a_terminal_gets_a_live_bar(cli, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(
        progress_bar,
        "stderr",
        Console(file=screen, force_terminal=True, force_interactive=True, width=100, _environ={}),
    )
    cli(*RUN)
    assert all(part in screen.getvalue() for part in ("━", "steps/s", "left", "quality"))


def test_runs_without_a_folder_get_a_new_one_each(cli, tmp_path):
    folders = [json.loads(cli(*RUN, "--json")[1])["folder"] for _ in range(2)]
    assert folders == ["runs/reinforce-toy-seed0", "runs/reinforce-toy-seed0-2"]


def test_options_override_a_file_and_set_overrides_both(cli, tmp_path):
    text = 'steps = 5\nseed = 1\n[env]\nname = "toy"\n[learner]\nname = "reinforce"\nrate = 9\n'
    (tmp_path / "run.toml").write_text(text)
    cli(
        "run",
        "run.toml",
        "--steps",
        "6e1",
        "--seed",
        "2",
        "--set",
        "seed=0",
        "--set",
        "learner.rate=0.03",
        "--out",
        "a",
    )
    cli(*RUN, "--out", "b")
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


def test_eval_prints_only_json(cli):
    status, out, _ = cli(
        "eval",
        "random",
        "--env",
        "toy",
        "--set",
        "env.actions=discrete",
        "--episodes",
        "200",
        "--json",
    )
    result = json.loads(out)
    assert (status, result["episodes"]) == (0, 200)
    assert result["metrics"]["quality"] == pytest.approx(0.5, abs=0.07)


def test_a_simulators_own_output_and_errors_stay_its_own(cli, monkeypatch):
    def talk(env, actions, step=ToyEnv.step):
        print("chatter")
        return step(env, actions)

    monkeypatch.setattr(ToyEnv, "step", talk)
    for arguments in (RUN, ["eval", "random", "--env", "toy"], ["check", "scale"]):
        _, out, err = cli(*arguments, "--json")
        assert json.loads(out)
        assert "chatter" in err
    monkeypatch.setattr(ToyEnv, "step", Mock(side_effect=BrokenPipeError(32, "Broken pipe")))
    with pytest.raises(BrokenPipeError):
        cli(*RUN)


def test_check_passes_or_exits_with_one(cli):
    assert cli("check", "scale")[0] == 0
    status, out, _ = cli("check", "reinforce", "--set", "rate=0", "--json")
    assert status == 1
    assert [finding["check"] for finding in json.loads(out) if not finding["passed"]] == ["learns"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lst"], 'Did you mean "list"'),
        (["list", "learners"], "Did you mean 'learner'"),
        (["describe", "reinforc"], "Did you mean 'reinforce'"),
        (["run"], "No env is named"),
        (["run", "--env", "toy"], "No learner is named"),
        (["run", "--env", "tyo", "--learner", "reinforce"], "Did you mean 'toy'"),
        (["run", "--env", "reinforce"], "is of the kind learner"),
        (["run", "absent.toml"], "can't be read"),
        (["run", "absent"], "No preset named 'absent'"),
        (["run", "."], "is a folder"),
        ([*RUN, "--seed", "-1"], "'seed' must be >= 0"),
        ([*RUN, "--seed", "2.7"], "whole number"),
        ([*RUN, "--checkpoint-every", "soon"], "--checkpoint-every"),
        ([*RUN, "--set", "learner.rat=1"], "Did you mean 'rate'"),
        ([*RUN, "--set", "lerner.rate=1"], "Did you mean 'learner'"),
        ([*RUN, "--set", "learner.rate"], "KEY=VALUE"),
        ([*RUN, "--set", "steps.x=1"], "can't be set"),
        ([*RUN, "--set", "eval=3"], "must be a table"),
        ([*RUN, "--set", "copies=1e9"], "'copies' must be <="),
        (
            [*RUN, "--set", "env.actions=discrete"],
            "needs continuous actions, but these are discrete",
        ),
        ([*RUN, "--init-from", "random"], "is a heuristic"),
        ([*RUN, "--out", "site"], "already in use"),
        ([*RUN, "--out", "site/sample_plugin.py/run"], "can't be written to"),
        (["resume", "nowhere"], "There is no run in nowhere"),
        (["eval", "runs/nowhere"], "no run folder or policy file"),
        (["eval", "site/sample_plugin.py"], "is no policy"),
        (["eval", "randm"], "no run folder, file or installed policy. Did you mean 'random'"),
        ([*RUN, "--set", "rate=1"], "learner.rate"),
        ([*RUN, "--set", "eval.env.agents=2024-01-01"], "configuration can't hold"),
        (["describe", "toy", "--kind", "en"], "Did you mean 'env'"),
        (["eval", "random"], "No env is named"),
        (["eval", "random", "--env", "toy", "--episodes", "0"], "'episodes' must be >= 1"),
        (["eval", "random", "--env", "toy", "--set", "learner.rate=1"], "can't be set in this"),
        (["check"], "Name a component"),
        (["check", "toyy"], "Did you mean 'toy'"),
    ],
)
def test_a_mistake_exits_with_two_and_writes_nothing(cli, tmp_path, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


def test_a_pair_that_does_not_fit_names_those_that_would(cli, install):
    install(
        "picky",
        """
        from core_samples import Needs, Reinforce
        class Picky(Reinforce):
            needs = Needs(edges=True)
        @hookimpl
        def marl_components():
            return [Component("learner", "picky", "picky:Picky", "")]
        """,
    )
    err = cli("run", "--env", "toy", "--learner", "picky")[2]
    assert "needs edges between agents" in err
    assert "reinforce" in err.partition("These would fit:")[2]
