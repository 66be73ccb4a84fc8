import pytest
from gym_samples import needing

from marl_core.testing import findings


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        pytest.param("gym:HalfCheetah-v5", marks=needing("mujoco")),
        pytest.param("gym:dm_control/reacher-easy-v0", marks=needing("dm_control")),
        pytest.param("gym:metaworld-sparse/drawer-close-v3", marks=needing("metaworld")),
        pytest.param("gym:PandaReachJoints-v3", marks=needing("panda_gym")),
        pytest.param("gym:AdroitHandDoor-v1", marks=needing("gymnasium_robotics")),
    ],
)
def test_a_suites_task_restores_exactly(name):
    (finding,) = findings(name, settings={"max_episode_steps": 15}, only=["state restores exactly"])
    assert finding.problem is None
