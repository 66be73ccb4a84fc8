"""What can't fit in memory is refused before anything is written, here under a 4 GB limit."""

import pytest

import marl_core
from marl_core import UsageError
from marl_core.toolkit import memory

MESHES = {"env.reference_refinements": 1}


@pytest.mark.parametrize(
    ("env", "learner", "settings"),
    [
        ("gym:CartPole-v1", "ppo", {"learner.hidden": [100_000, 100_000]}),
        ("gym:CartPole-v1", "ppo", {"learner.hidden": [10**12]}),
        ("gym:CartPole-v1", "ppo", {"learner.rollout_steps": 10**8, "steps": 10**8}),
        ("gym:CartPole-v1", "dqn", {"learner.hidden": [16_384, 16_384]}),
        ("gym:HalfCheetah-v5", "ppo", {"copies": 65_536}),
        ("battle", "mappo", {"copies": 65_536, "env.map": "2c_vs_64zg", "learner.hidden": [4096]}),
        ("battle", "qmix", {"learner.hidden": 16_384}),
        ("battle", "qmix", {"learner.batch_size": 100_000}),
        ("battle", "qmix", {"learner.mixing_width": 16_384, "learner.hyper_width": 16_384}),
        ("wireless", "maddpg", {"learner.batch_size": 10**6}),
        ("cvrp", "pomo", {"learner.width": 4096, "learner.layers": 64}),
        ("cvrp", "pomo", {"copies": 8_000}),
        ("cvrp", "pomo", {"env.customers": 1_500, "copies": 16, "eval.copies": 1}),
        ("afem", "asmr", {"learner.width": 4096, "learner.rounds": 64}),
        ("afem", "asmr", {"learner.width": 1024, "learner.rounds": 4, **MESHES}),
        ("afem", "asmr-dqn", {"learner.width": 1024, "learner.rounds": 4, **MESHES}),
        ("afem", "asmr", {"copies": 5_000}),
    ],
)
@pytest.mark.slow
def test_a_run_that_cannot_fit_is_refused(tmp_path, monkeypatch, env, learner, settings):
    monkeypatch.setattr(memory, "_control_group_limits", lambda: [4 * 10**9])
    with pytest.raises(UsageError, match=r"GB of memory, and 4.00 GB are available"):
        marl_core.run(env=env, learner=learner, settings=settings, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())
