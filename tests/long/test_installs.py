"""Installing as users do, into new environments, with the checkout gone: `nox -s installs`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd, status=0):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def clone(tmp_path):
    """Of what is committed."""
    run("git", "clone", ROOT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


@pytest.fixture
def user(tmp_path):
    """Runs a program of a new environment, in an empty folder."""
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    (home := tmp_path / "home").mkdir()
    yield lambda program, *rest: run(tmp_path / "venv/bin" / program, *rest, cwd=home)
    shutil.rmtree(tmp_path / "venv")


def by_url(clone, *members):
    return [f"git+file://{clone}#subdirectory=packages/{member}" for member in members]


def trains(user, *options):
    result = json.loads(user("marl-core", "run", *options, "--json"))
    return result["status"] == "finished"


def test_the_wheels_hold_presets_policies_and_templates(clone, user, tmp_path):
    run("make", "wheels", f"PYTHON={sys.executable}", cwd=clone)
    wheels = list(Path(shutil.move(clone / "dist", tmp_path)).glob("*.whl"))
    assert (
        len(wheels) == len(list(tmp_path.glob("dist/*.tar.gz"))) == len([*clone.glob("packages/*")])
    )
    shutil.rmtree(clone)
    user("pip", "install", *wheels, "pytest", "hypothesis")
    assert trains(user, "wireless-comaddpg", "--steps", 5_000)
    for policy in ("pomo-cvrp", "asmr-poisson"):
        assert json.loads(user("marl-core", "eval", policy, "--episodes", 1, "--json"))["metrics"]

    kinds = ("env", "learner", "buffer", "shaper")
    for kind in kinds:
        user("marl-core", "new", kind, f"my-{kind}")
    user("pip", "install", *(f"./my-{kind}" for kind in kinds))
    for kind in kinds:
        user("pytest", f"my-{kind}")
    mine = "--env", "my-env", "--shaper", "my-shaper", "--steps", 5_000
    assert trains(user, *mine, "--learner", "my-learner")
    assert trains(user, *mine, "--learner", "dqn", "--buffer", "my-buffer")


def test_the_root_installs_from_git(clone, user):
    user("pip", "install", f"git+file://{clone}")
    shutil.rmtree(clone)
    assert trains(user, "--env", "battle", "--learner", "qsim", "--steps", 2_000)


def test_an_environment_needs_no_torch_until_an_algorithm_joins_it(clone, user):
    user("pip", "install", *by_url(clone, "core", "env-battle"))
    assert "torch" not in user("pip", "list")
    played = json.loads(user("marl-core", "eval", "focus-fire", "--env", "battle", "--json"))
    assert played["metrics"]["win_rate"] > 0.5
    user("pip", "install", *by_url(clone, "algo-common", "algo-ppo"))
    shutil.rmtree(clone)
    assert trains(user, "--env", "battle", "--learner", "mappo", "--steps", 3_000)


@pytest.mark.parametrize("way", ["build", "build --wheel", "pip wheel --no-deps ."])
def test_building_the_root_stops_and_names_the_remedy(clone, way):
    done = subprocess.run(
        [sys.executable, "-m", *way.split()], cwd=clone, capture_output=True, text=True
    )
    assert done.returncode
    assert "make wheels" in done.stdout + done.stderr
