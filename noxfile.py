"""Work too long for `make test`. Each session has an environment of its own."""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import nox

nox.options.default_venv_backend = "venv"
nox.options.sessions = ["tests"]

PIP = "pip>=25.1"  # for dependency groups
JAXMARL = "jaxmarl==0.2.0"  # installed without its dependencies, which cap gymnasium
PYTHONS = ("3.11", "3.12", "3.13")
MEMBERS = {
    file.parent.name: nox.project.load_toml(file)["project"]
    for file in sorted(Path("packages").glob("*/pyproject.toml"))
}


def _with_needs(member: str) -> set[str]:
    """It, and the members that it depends on."""
    ours = re.findall(r"'marl-([a-z-]+)", str(MEMBERS[member]["dependencies"]))
    return {member}.union(*map(_with_needs, ours))


def _install_all(session: nox.Session, *extra: str) -> None:
    session.install(PIP)
    session.install(".", "./examples/matrix-games", *extra)


def _install_with_smax(session: nox.Session, *extra: str) -> None:
    _install_all(session, *extra, "./packages/env-smax[jax]")
    session.install("--no-deps", JAXMARL)


@nox.session
def tests(session: nox.Session) -> None:
    """All the tests, against built packages, as users get them."""
    _install_with_smax(session, "--group", "dev")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that `make test` leaves out, but for the exhaustive ones."""
    _install_with_smax(session, "--group", "dev")
    chosen = "-m", "slow and not exhaustive"
    session.run("pytest", "-q", "-n", "auto", "--dist", "worksteal", *chosen, *session.posargs)


@nox.session
def pairs(session: nox.Session) -> None:
    """Every environment with every learner."""
    _install_all(session, "mpe2", "pytest-xdist")
    session.run("pytest", "-q", "-n", "auto", "tests/long/test_pairs.py", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """The manual's commands and examples."""
    _install_with_smax(session, "--group", "dev")
    session.run("pytest", "-n", "auto", "tests/long/test_manual.py", *session.posargs)


@nox.session
def installs(session: nox.Session) -> None:
    """Each documented way of installing what is committed."""
    session.install("build", "pytest")
    session.run("pytest", "tests/long/test_installs.py", *session.posargs)


@nox.session
@nox.parametrize(
    ("python", "member"),
    [
        nox.param(python, member, id=f"{member}-{python}")
        for member in MEMBERS
        for python in (PYTHONS[:1] if "algo-common" in _with_needs(member) else PYTHONS)
    ],
)
def alone(session: nox.Session, member: str) -> None:
    """A member's tests and contracts, with nothing but what it declares."""
    needed = (f"./packages/{name}" for name in sorted(_with_needs(member) - {member}))
    session.install(*needed, f"./packages/{member}", "hypothesis", "pytest")
    contracts = "tests/test_contracts.py::test_a_component_keeps_its_contract"
    session.run("pytest", "-q", f"packages/{member}/tests", contracts, "-c", "pyproject.toml")


@nox.session(python=PYTHONS[0])
def lowest(session: nox.Session) -> None:
    """Every member at once, on the lowest versions that they declare."""
    declared = (line for project in MEMBERS.values() for line in project["dependencies"])
    floors = {
        m[1] + "==" + m[2]
        for line in declared
        if (m := re.match(r"(?!marl-)([\w-]+)>=([\d.]+)", line))
    }
    session.install(
        *(f"./packages/{name}" for name in MEMBERS), *floors, "hypothesis==6.120.0", "pytest-xdist"
    )
    session.run("pytest", "-q", "-n", "auto", "packages", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Speed beside SBX, JaxMARL and other peers. It needs a quiet machine."""
    _install_with_smax(session, "mpe2")
    shared = ("torch", "gymnasium", "mujoco", "mpe2")
    frozen = str(session.run("python", "-m", "pip", "freeze", silent=True)).splitlines()
    pins = [line for line in frozen if line.partition("==")[0] in shared]
    folder = Path(session.create_tmp(), "peers").resolve()  # SBX needs a newer SciPy than lingam
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = str(folder / "bin" / "python")
    pip = partial(session.run, python, "-m", "pip", "--quiet", external=True)
    peers = "benchmarl", "rl4co", "sbx-rl", "stable-baselines3", "chex", "jaxtyping", "safetensors"
    pip("install", *peers, "gymnasium[mujoco]", *pins)
    pip("install", "--no-deps", JAXMARL)
    # BenchMARL asks for it and never uses it. Beside a CPU torch, it breaks rl4co's import.
    pip("uninstall", "--yes", "torchvision")
    pip("download", "--no-deps", "--no-binary", "jaxmarl", "jaxmarl==0.0.2", "--dest", str(folder))
    shutil.unpack_archive(folder / "jaxmarl-0.0.2.tar.gz", folder, filter="data")
    source = str(folder / "jaxmarl-0.0.2")
    session.run("python", "benchmarks/speed.py", python, source, *session.posargs)
    if not session.posargs:
        session.run("python", "benchmarks/time_to_solve.py", python)


@nox.session
def gpu(session: nox.Session) -> None:
    """Train, resume, repeat, evaluate and time every learner on a GPU."""
    if not shutil.which("nvidia-smi"):
        session.skip("no NVIDIA GPU was found")
    _install_all(session, "--group", "dev")
    session.run("pytest", "-q", "-s", "-rs", "tests/long/test_gpu.py", *session.posargs)


@nox.session
def bench_meshes(session: nox.Session) -> None:
    """The time to a tolerance, beside scikit-fem and NGSolve. It needs a quiet machine."""
    session.install("./packages/core", "./packages/env-afem", "gmsh")
    folder = Path(
        session.create_tmp(), "peers"
    ).resolve()  # NGSolve and Gmsh each bring a CAD kernel
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = str(folder / "bin" / "python")
    session.run(python, "-m", "pip", "--quiet", "install", "ngsolve", "numpy", external=True)
    session.run("python", "benchmarks/afem_speed.py", python)


@nox.session
def slurm(session: nox.Session) -> None:
    """Sweeps on a one-node cluster, in a network of its own. Needs root and Slurm's packages."""
    _install_all(session, "pytest")
    test = "packages/experiments/tests/test_slurm.py"
    session.run("unshare", "-n", "pytest", test, env={"MARL_TEST_SLURM": "1"}, external=True)
