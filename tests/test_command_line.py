"""The installed command, with real plugins, in processes of its own."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from core_samples import outcome

import marl_core
from marl_core.builtin.team import TeamReward

COMMAND = Path(sys.executable).with_name("marl-core")
SMALL = [
    "--set",
    "learner.hidden=[32,32]",
    "--set",
    "learner.batch_size=32",
    "--set",
    "learner.warmup_steps=50",
    "--set",
    "eval.episodes=1",
]

OWN_TASK = """
import pathlib, gymnasium
pathlib.Path("imported").touch()
gymnasium.register("Own-v0", "gymnasium.envs.classic_control:PendulumEnv", max_episode_steps=9)
"""


def call(folder, *arguments):
    return subprocess.run([COMMAND, *arguments], cwd=folder, capture_output=True, text=True)


def test_listing_imports_nothing_heavy():
    script = (
        "import sys, marl_core.cli; marl_core.cli.main(['list', '--json']);"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert {"sac", "ace", "gym:", "replay", "random"} <= {
        c["name"] for c in json.loads(done.stdout)
    }
    assert not {"torch", "numpy", "gymnasium", "lingam"} & set(done.stderr.split())


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_command_finishes_although_its_reader_has_left(tmp_path, options):
    reader, writer = os.pipe()
    os.close(reader)
    stops = Path(__file__).parents[1] / "examples/depot.vrp"
    command = [COMMAND, "cvrp", "solve", stops, "--seconds", "0", "--out", "a.sol", *options]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert (tmp_path / "a.sol").read_text().startswith("Route #1")


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_a_signal_saves_and_says_how_to_go_on(tmp_path, number):
    run = [
        "run",
        "--env",
        "gym:Pendulum-v1",
        "--learner",
        "sac",
        "--steps",
        "450",
        *SMALL,
        "--set",
        "eval.every=110",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([COMMAND, *run, "--out", "a"], cwd=tmp_path, **pipes) as process:
        next(line for line in process.stderr if line.startswith("110/"))
        process.send_signal(number)
        advice = process.communicate()[0].splitlines()[-1]
    assert (process.returncode, advice) == (128 + number, "  marl-core resume a")
    assert json.loads((tmp_path / "a/run.json").read_text())["status"] == "interrupted"
    marl_core.resume(tmp_path / "a", progress=False)
    marl_core.run(tmp_path / "a/config.toml", out=tmp_path / "b", progress=False)
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


@pytest.mark.slow
def test_a_folder_never_imports_a_module_by_itself(tmp_path):
    (tmp_path / "own_task.py").write_text(OWN_TASK)
    name, marker = "gym:own_task:Own-v0", tmp_path / "imported"
    trained = call(
        tmp_path, "run", "--env", name, "--learner", "sac", "--steps", "20", "--out", "a"
    )
    assert trained.returncode == 0
    marker.unlink()
    (tmp_path / "sweep.toml").write_text("preset = 'a/config.toml'\n[sweep]\nseed = [0]")
    for arguments in (
        ["eval", "a"],
        ["eval", "a/best.safetensors"],
        ["resume", "a"],
        ["run", "--init-from", "a"],
        ["run", "a/config.toml"],
        ["sweep", "sweep.toml", "--out", "b"],
    ):
        refused = call(tmp_path, *arguments)
        assert (refused.returncode, marker.exists()) == (2, False)
        assert f"--env {name}" in refused.stderr
    advice = shlex.split(trained.stdout.splitlines()[-1])
    assert call(tmp_path, *advice[1:]).returncode == 0
    assert call(tmp_path, "run", "a/config.toml", "--env", name).returncode == 0
    shutil.copy(tmp_path / "a/config.toml", tmp_path / "mine.toml")
    assert call(tmp_path, "run", "mine.toml").returncode == 0


@pytest.mark.slow
def test_a_report_runs_no_file_of_the_folder_and_prints_no_error(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    env = "pettingzoo:mpe2.simple_spread_v4"
    marl_core.run(env=env, learner="ppo", steps=1, out=tmp_path, progress=False)
    for module in ("olefile", "defusedxml", "mpe2", "yaml"):
        (tmp_path / f"{module}.py").write_text("open('imported', 'w')")
    done = call(tmp_path, "report", ".")
    assert (done.returncode, done.stderr, (tmp_path / "imported").exists()) == (0, "", False)
    assert "Trained policy" in (tmp_path / "report.html").read_text()


def test_an_own_module_finds_its_neighbours_and_no_library_does(tmp_path):
    (tmp_path / "olefile.py").write_text("open('imported', 'w')")
    (tmp_path / "names.py").write_text("import gymnasium\ngymnasium.register('Own-v0', 'task:Own')")
    (tmp_path / "pay.py").write_text("PAY = 7.0")
    (tmp_path / "task.py").write_text(
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Own(CartPoleEnv):\n"
        "    def step(self, action):\n"
        "        import pay\n"
        "        return super().step(action)[0], pay.PAY, True, False, {}\n"
    )
    options = ["--env", "gym:names:Own-v0", "--record", "film", "--json"]
    assert json.loads(call(tmp_path, "eval", "random", *options).stdout)["metrics"]["return"] == 7
    assert not (tmp_path / "imported").exists()


def test_a_shaper_that_the_automatic_wrapper_rules_out_names_that_wrapper(tmp_path):
    class Fair(TeamReward):
        needs = marl_core.Needs(signals=("qoe",))

    with pytest.raises(marl_core.UsageError, match=r"wrapper 'joint'.*takes away.*maddpg"):
        marl_core.run(env="wireless", learner="sac", shapers=[Fair], steps=1, out=tmp_path)


def test_a_pair_that_does_not_fit_is_refused_without_a_traceback(tmp_path):
    refused = call(tmp_path, "run", "--env", "gym:CartPole-v1", "--learner", "sac")
    assert refused.returncode == 2
    assert refused.stderr.startswith("error: The learner 'sac' doesn't fit 'gym:CartPole-v1'")
    assert list(tmp_path.iterdir()) == []
