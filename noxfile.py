"""Work too long for `make test`. Each session has an environment of its own."""

import subprocess
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "venv"
nox.options.sessions = ["tests"]

PIP = "pip>=25.1"  # for dependency groups
BENCHMARKS = (
    "afem_step",
    "afem_refine",
    "battle_speed",
    "experiments_speed",
    "intervals",
    "wireless_speed",
)


def _install(session: nox.Session, *extra: str) -> None:
    session.install(PIP)
    session.install(".", *extra)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests, against built packages, as users get them."""
    _install(session, "--group", "dev")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Speed beside Stable-Baselines3, rl4co and scikit-fem. Run it on a quiet machine."""
    _install(session, "mpe2")
    shared = ("torch", "gymnasium", "mujoco", "numpy")
    frozen = str(session.run("python", "-m", "pip", "freeze", silent=True)).splitlines()
    pins = [line for line in frozen if line.partition("==")[0] in shared]
    peers = Path(session.create_tmp(), "peers").resolve()
    subprocess.run([sys.executable, "-m", "venv", peers], check=True)
    python = str(peers / "bin" / "python")
    session.run(
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "rl4co",
        "stable-baselines3",
        "gymnasium[mujoco]",
        *pins,
        external=True,
    )
    session.run("python", "benchmarks/speed.py", python, *session.posargs)
    session.run("python", "benchmarks/cvrp_speed.py", python)
    for script in BENCHMARKS:
        session.run("python", f"benchmarks/{script}.py")


@nox.session
def slurm(session: nox.Session) -> None:
    """Sweeps on a one-node cluster, in a network of its own. Needs root and Slurm's packages."""
    _install(session, "pytest")
    test = "packages/experiments/tests/test_slurm.py"
    session.run("unshare", "-n", "pytest", test, env={"MARL_TEST_SLURM": "1"}, external=True)


@nox.session
def study(session: nox.Session) -> None:
    """SAC against ACE over three seeds: hours. The same command again goes on."""
    _install(session, "--group", "dev")
    session.run("python", "benchmarks/ace_study.py", *(session.posargs or ["runs/ace-study"]))
