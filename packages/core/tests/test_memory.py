import resource

import psutil
import pytest
from core_samples import Reinforce, train

from marl_core import UsageError, require_memory
from marl_core.toolkit import memory


@pytest.mark.parametrize(
    ("membership", "mount", "name", "unlimited"),
    [
        ("0::/job/step", ".", "memory.max", "max"),
        ("5:cpu:/other\n4:memory:/job/step\n0::/", "memory", "memory.limit_in_bytes", str(2**63)),
    ],
)
def test_limits_of_enclosing_control_groups_count(tmp_path, membership, mount, name, unlimited):
    (tmp_path / mount / "job/step").mkdir(parents=True)
    (tmp_path / mount / "job/step" / name).write_text(f"{unlimited}\n")
    (tmp_path / mount / "job" / name).write_text("4000\n")
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    assert min(memory._control_group_limits(tmp_path / "cgroup", tmp_path)) == 4000


def test_what_passes_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "_control_group_limits", lambda: [10**8])
    require_memory(9e7, "A table", "its size")
    with pytest.raises(UsageError, match=r"A table needs 0.20 GB.*0.10 GB.*lower its size"):
        require_memory(2e8, "A table", "its size")


def test_a_limit_on_the_address_space_counts():
    used, limits = psutil.Process().memory_info(), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used.vms + 10**9, limits[1]))
    try:
        assert memory.available_memory() <= used.rss + 1.1e9
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA out of memory.\nMore")])
def test_an_allocation_that_fails_all_the_same_is_explained(tmp_path, error):
    class Greedy(Reinforce):
        def update(self):
            raise error

    with pytest.raises(UsageError, match="The memory ran out"):
        train(tmp_path, learner=Greedy)
