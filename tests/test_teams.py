"""Value decomposition, its targets and its diagnostic, across packages."""

import pytest

import marl_core
from marl_core import UsageError
from marl_core.testing import ToyEnv, check


def last_line(folder):
    return marl_core.read_run(folder).metrics[-1]


@pytest.mark.parametrize(("game", "found"), [("monotonic", 1), ("non-monotonic", 0)])
def test_qmix_solves_only_a_monotonic_game_under_uniform_exploration(tmp_path, game, found):
    learner = {"name": "qmix", "exploration": [1, 1], "updates_per_episode": 0.1, "hidden": 8}
    config = {"env": {"name": "matrix-game", "game": game}, "learner": learner, "steps": 3_000}
    assert marl_core.run(config, out=tmp_path, progress=False).evaluation["optimal"] == found


def test_q_bias_is_in_the_units_that_the_learner_is_paid_in(tmp_path):
    config = {
        "env": {"name": "matrix-game", "payoffs": [[3]]},
        "learner": {"name": "vdn", "team_reward": "mean", "updates_per_episode": 0.1},
        "shapers": [{"name": "scale", "factor": 10}],
        "steps": 2_000,
    }
    line = last_line(marl_core.run(config, out=tmp_path, progress=False).folder)
    assert line["q/value/returned"] == pytest.approx(30)
    assert line["q/ratio"] == pytest.approx(1, abs=0.02)


def test_one_setting_turns_qmix_into_qsim(tmp_path):
    config = {"env": {"name": "battle"}, "learner": {"batch_size": 4}, "steps": 600}
    named = {"learner.target.name": "qsim-sampled"}
    marl_core.run(config, learner="qmix", settings=named, out=tmp_path / "a", progress=False)
    marl_core.run(config, learner="qsim", out=tmp_path / "b", progress=False)
    first, second = (last_line(tmp_path / name) | {"seconds": 0} for name in "ab")
    assert first == second
    assert 0 < first["qsim/greedy_weight"] < 1
    assert "marl-algo-qsim" in marl_core.read_run(tmp_path / "a").result.versions


def test_the_sampled_target_serves_continuous_critics(tmp_path):
    check("co-maddpg", settings={"learner.target.name": "qsim-sampled"})
    config = {"env": {"agents": 2}, "learner": {"name": "maddpg", "warmup_steps": 20}, "steps": 200}
    for name in ("greedy", "qsim-sampled"):
        settings = {"learner.target.name": name}
        marl_core.run(config, env=ToyEnv, settings=settings, out=tmp_path / name, progress=False)
    assert last_line(tmp_path / "greedy")["ddpg/q"] != last_line(tmp_path / name)["ddpg/q"]
    with pytest.raises(UsageError, match="needs discrete actions"):
        marl_core.run(config, env=ToyEnv, settings={"learner.target.name": "qsim-neighbourhood"})
