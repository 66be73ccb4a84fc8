"""What every member promises of its packaging."""

import importlib
import pkgutil
from pathlib import Path

import pytest

MODULES = sorted(path.name for path in Path(__file__).parents[1].glob("packages/*/src/marl_*"))


@pytest.mark.parametrize("name", MODULES)
def test_public_names_load_whatever_was_imported_first(name):
    """A lazy name that is also a submodule's would turn into that module once it is imported."""
    package = importlib.import_module(name)
    stub = Path(package.__file__).with_suffix(".pyi").read_text()
    for module in pkgutil.iter_modules(package.__path__):
        assert module.name not in package.__all__ or f"from . import {module.name}" in stub
    assert all(getattr(package, public) is not None for public in package.__all__)
    assert Path(package.__file__).with_name("py.typed").exists()
