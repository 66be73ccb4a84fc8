import numpy as np
import pytest
import safetensors.numpy

from marl_core import UsageError
from marl_core.storage import archive
from marl_core.toolkit import creating

STATE = {
    "strided": np.arange(12.0).reshape(3, 4).T[::2],
    "scalar": np.array(2.5, np.float32),
    "empty": np.zeros((0, 3), np.int64),
    "a/b": np.array([True]),
    "a": {"b": np.array([False])},
    "plain": [None, "text", 2**100, 0.1, True],
}


@pytest.fixture
def path(tmp_path):
    archive.write_state(tmp_path / "file", "policy", STATE)
    return tmp_path / "file"


def test_state_round_trips(path):
    restored, _ = archive.read_state(path, "policy")
    np.testing.assert_equal(restored, STATE)
    assert (restored["scalar"].shape, restored["scalar"].dtype) == ((), np.float32)


def test_a_file_has_the_usual_permissions(path, tmp_path):
    (tmp_path / "other").touch()
    assert path.stat().st_mode == (tmp_path / "other").stat().st_mode


def test_any_flipped_bit_is_noticed(path):
    data = path.read_bytes()
    for index in range(0, len(data), 5):
        path.write_bytes(data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :])
        with pytest.raises(UsageError):
            archive.read_state(path, "policy")


def test_other_files_are_told_apart(path, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="is a policy, not a checkpoint"):
        archive.read_state(path, "checkpoint")
    safetensors.numpy.save_file({"w": np.zeros(1)}, tmp_path / "foreign")
    with pytest.raises(UsageError, match="not a policy written by marl-core"):
        archive.read_state(tmp_path / "foreign", "policy")
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT", archive.FORMAT + 1)
        archive.write_state(path, "policy", STATE)
    with pytest.raises(UsageError, match="newer"):
        archive.read_state(path, "policy")


def test_a_full_disk_keeps_the_previous_file(path, monkeypatch):
    def fill_disk(arrays, draft, metadata):
        draft.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(safetensors.numpy, "save_file", fill_disk)
    with pytest.raises(UsageError, match="No space left"):
        archive.write_state(path, "policy", {})
    np.testing.assert_equal(archive.read_state(path, "policy")[0], STATE)
    assert list(path.parent.iterdir()) == [path]


def test_a_state_of_very_many_arrays_keeps_a_small_header(path):
    steps = [{"x": np.full((2, n % 3), n), "done": np.array(n % 2 == 0)} for n in range(30_000)]
    state = {"config": {"steps": 5}, "steps": steps, "large": np.arange(200_000.0)}
    archive.write_state(path, "policy", state)
    assert int.from_bytes(path.read_bytes()[:8], "little") < 1_000
    assert archive.checksum(archive.read_state(path, "policy")[0]) == archive.checksum(state)
    assert archive.read_header(path, "policy")["state"]["config"] == {"steps": 5}


def test_of_two_writers_of_a_new_file_the_slower_is_refused(tmp_path):
    def write(text, meanwhile=lambda: None):
        with creating(tmp_path / "out") as draft:
            draft.write_text(text)
            meanwhile()

    with pytest.raises(UsageError, match="appeared while this command worked"):
        write("slow", meanwhile=lambda: write("quick"))
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "quick")]
