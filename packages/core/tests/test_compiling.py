import os
import subprocess
import sys

import pytest

pytest.importorskip("numba")

MODULE = """
from marl_core import jit

@jit()
def double(x):
    return 2 * x
"""


@pytest.fixture
def doubled(tmp_path):
    """Calls a compiled function in a new process, and gives its result and its cache's hits."""
    (tmp_path / "kernel.py").write_text(MODULE)
    script = "from kernel import double; print(double(21), len(double.stats.cache_hits))"

    def call(**variables):
        inherited = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=inherited | variables).split()

    return call


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_again(tmp_path, doubled):
    assert doubled() == [b"42", b"0"]
    (file,) = tmp_path.glob("__pycache__/*.nbc")
    content = file.read_bytes()
    for damaged in (b"", content[:500] + bytes([content[500] ^ 1]) + content[501:]):
        file.write_bytes(damaged)
        assert doubled() == [b"42", b"0"]
    assert doubled() == [b"42", b"1"]
    (tmp_path / "kernel.py").write_text(MODULE.replace("2 *", "3 *"))
    assert doubled(PYTHONDONTWRITEBYTECODE="1", PYTHONPYCACHEPREFIX="elsewhere") == [b"63", b"0"]


def test_it_works_where_nothing_can_be_written(tmp_path, doubled):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in a folder's place stops root too
    assert doubled(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [b"42", b"0"]


@pytest.mark.slow
def test_a_change_in_an_imported_function_or_constant_is_noticed(tmp_path, doubled):
    body = MODULE.replace("2 * x", "FACTOR * inner(x)")
    (tmp_path / "kernel.py").write_text(f"from other import inner\nfrom size import FACTOR\n{body}")
    for inner, factor, expected in ((1, 2, b"42"), (2, 2, b"84"), (2, 3, b"126")):
        (tmp_path / "other.py").write_text(
            MODULE.replace("double", "inner").replace("2", str(inner))
        )
        (tmp_path / "size.py").write_text(f"FACTOR = {factor}")
        for stale in tmp_path.glob("__pycache__/*.pyc"):  # Python's own cache counts whole seconds
            stale.unlink()
        assert doubled() == [expected, b"0"]
    assert doubled() == [b"126", b"1"]
