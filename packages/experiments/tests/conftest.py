import os
import sys
from pathlib import Path

import core_samples
import pytest
import tomli_w

from marl_core.cli import main


@pytest.fixture(autouse=True)
def _plugin(tmp_path_factory, tmp_path, monkeypatch):
    """`experiment_samples`, installed for this process and its children."""
    site = tmp_path_factory.mktemp("site")
    info = site / "experiment_samples-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: experiment-samples\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[marl_core]\nsamples = experiment_samples\n")
    monkeypatch.syspath_prepend(site)
    places = site, Path(__file__).parent, Path(core_samples.__file__).parent
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, places)))
    for name in ("SLOW", "TROUBLE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return call


@pytest.fixture
def sweep_command():
    """Writes a sweep's file, and gives the command line that runs it into `out`."""

    def write(table):
        Path("sweep.toml").write_text(tomli_w.dumps(table), encoding="utf-8")
        return [
            str(Path(sys.executable).with_name("marl-core")),
            "sweep",
            "sweep.toml",
            "--out",
            "out",
        ]

    return write
