import sys
import textwrap

import pytest

from marl_core.cli import main


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin from its source, as pip would, for one test."""
    site, modules = tmp_path / "site", []
    site.mkdir()

    def install_plugin(name, source, version="1.0", core=">=0"):
        info = site / f"{name}-0.dist-info"
        info.mkdir(exist_ok=True)
        about = f"Name: {name}\nVersion: {version}\nRequires-Dist: marl-core{core}\n"
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\n{about}")
        (info / "entry_points.txt").write_text(f"[marl_core]\n{name} = {name}\n")
        header = "from pathlib import Path\nfrom marl_core import Component, hookimpl\n"
        (site / f"{name}.py").write_text(header + textwrap.dedent(source))
        modules.append(name)
        monkeypatch.syspath_prepend(site)

    yield install_plugin
    for name in modules:
        sys.modules.pop(name, None)


@pytest.fixture
def samples(install):
    """The sample components, under installed names."""
    source = """
        @hookimpl
        def marl_components():
            return [
                Component("env", "toy", "marl_core.testing:ToyEnv", "A toy"),
                Component("learner", "reinforce", "core_samples:Reinforce", "A [bold]learner"),
                Component("learner", "lockstep", "core_samples:Lockstep", "Another"),
                Component("buffer", "steps", "core_samples:StepList", "A buffer"),
            ]
    """
    install("sample_plugin", source)
    return source


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
