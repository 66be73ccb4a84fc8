import pickle
import shlex
import subprocess
import sys

import numpy as np
import pytest
from cvrp_samples import BEST

import marl_core
from marl_core import UsageError
from marl_env_cvrp.instance_sets import load_set

# Instance k has two customers at k + 1 from the depot, who fill one vehicle exactly.
SET = {
    "locs": np.arange(1.0, 14)[:, None, None] * np.array([[1, 0], [1, 0]]),
    "depot": np.zeros((13, 2)),
    "demand": np.tile([7, 23], (13, 1)),
    "capacity": 30,
}


def scores(path, **options):
    return marl_core.evaluate("savings", env="cvrp", settings={"env.files": str(path)}, **options)


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"capacity": np.full((13, 1), 30.0), "depot": np.zeros((13, 1, 2))},
        {"demand": np.float32(SET["demand"] / 30), "capacity": 1},
    ],
)
def test_each_instance_of_a_set_is_played_once(tmp_path, change):
    np.savez(tmp_path / "set.npz", **SET | change, cost=np.arange(1.0, 14))
    result = scores(tmp_path / "set.npz")
    assert [episode["cost"] for episode in result.per_episode] == list(range(2, 28, 2))
    assert result.metrics["gap"] == 1
    assert scores(tmp_path / "set.npz", episodes=3).metrics["cost"] == 4


def test_a_folder_gives_a_gap_if_all_its_solutions_are_known(save, tmp_path, caplog):
    save(), save(BEST, "tiny.sol")
    assert (scores(tmp_path).episodes, scores(tmp_path).metrics["gap"]) == (1, 0)
    save(name="other.vrp")
    assert "gap" not in scores(tmp_path).metrics
    assert "Only some instances" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"depot": np.zeros((3, 2))}, r"depot \[3, 2\]"),
        ({"capacity": 20}, "between 0 and"),
        ({"demand": SET["demand"] / 30}, "look like shares"),
        ({"time_windows": np.zeros(3)}, "further constraint"),
        ({"locs": SET["locs"] * np.nan}, "not a finite number"),
        ({"locs": np.array([{}], object)}, "can't be read"),
    ],
)
def test_a_bad_set_is_refused(tmp_path, change, message):
    np.savez(tmp_path / "set.npz", **SET | change)
    with pytest.raises(UsageError, match=message):
        load_set(tmp_path / "set.npz")


def test_a_pickle_is_refused_with_a_line_that_converts_it(tmp_path):
    (tmp_path / "SET.pkl").write_bytes(pickle.dumps([([0, 0], [[3, 4]], [1], 30.0)]))
    with pytest.raises(UsageError, match="can run code") as refusal:
        load_set(tmp_path / "SET.pkl")
    _, *arguments = shlex.split(str(refusal.value).splitlines()[-1])
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)
    assert scores(tmp_path / "SET.npz").metrics["cost"] == 10
