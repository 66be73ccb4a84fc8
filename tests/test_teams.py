"""Value decomposition, its targets and its diagnostic, across packages."""

import pytest

import marl_core
from marl_algo_common.fixed_state_bias import FixedStateBias
from marl_core import UsageError
from marl_core.testing import ToyEnv, check
from marl_core.toolkit import overridden, plan, structure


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


@pytest.mark.slow
def test_the_sampled_target_serves_continuous_critics(tmp_path):
    check("co-maddpg", settings={"learner.target.name": "qsim-sampled"})
    config = {"env": {"agents": 2}, "learner": {"name": "maddpg", "warmup_steps": 20}, "steps": 200}
    for name in ("greedy", "qsim-sampled"):
        settings = {"learner.target.name": name}
        marl_core.run(config, env=ToyEnv, settings=settings, out=tmp_path / name, progress=False)
    assert last_line(tmp_path / "greedy")["ddpg/q"] != last_line(tmp_path / name)["ddpg/q"]
    with pytest.raises(UsageError, match="needs discrete actions"):
        marl_core.run(config, env=ToyEnv, settings={"learner.target.name": "qsim-neighbourhood"})


@pytest.mark.parametrize(("learner", "target"), [("qmix", "greedy"), ("qsim", "qsim-sampled")])
def test_changing_between_qmix_and_qsim_changes_the_target(tmp_path, learner, target):
    preset = "qsim-paper" if learner == "qmix" else "qmix-paper"
    marl_core.run(preset, learner=learner, steps=1, out=tmp_path, progress=False)
    assert marl_core.read_run(tmp_path).config["learner"]["target"]["name"] == target


def test_a_targets_name_and_settings_can_be_given_apart():
    settings = {"learner.target.similarity": "cosine", "learner.target": "qsim-sampled"}
    layer = overridden({"env": {"name": "battle"}, "learner": {"name": "vdn"}}, settings)
    assert plan(layer).config["learner"]["target"]["similarity"] == {"name": "cosine"}


def test_the_maddpg_family_fits_continuous_pettingzoo_tasks(tmp_path):
    env, settings = (
        "pettingzoo:mpe2.simple_speaker_listener_v4",
        {"env.kwargs.continuous_actions": True},
    )
    fitting = {pair["learner"] for pair in marl_core.matrix([env], settings) if pair["fits"]}
    assert fitting >= {"co-maddpg", "maddpg", "iddpg", "mappo", "sac"}
    settings |= {"learner.warmup_steps": 20, "copies": 2, "steps": 100, "eval.episodes": 1}
    marl_core.run(env=env, learner="co-maddpg", settings=settings, out=tmp_path, progress=False)
    assert "loss/critic" in last_line(tmp_path)


def test_ace_finds_the_wireless_action_that_does_nothing(tmp_path):
    learner = {
        "name": "ace",
        "causal_absolute": True,
        "warmup_steps": 10_000,
        "causal_interval": 10_000,
    }
    config = {"env": {"name": "wireless"}, "learner": learner, "steps": 10_000, "copies": 50}
    line = last_line(marl_core.run(config, out=tmp_path, progress=False).folder)
    *others, followers_ratio = (line[f"causal/weight_{index}"] for index in range(6))
    assert line["causal/effect_5"] == 0
    assert followers_ratio < min(others)


def test_q_bias_takes_its_states_from_a_script_that_sees_inside_a_wrapped_battle(tmp_path):
    settings = {"steps": 8, "eval.episodes": 1}
    marl_core.run("qmix-laptop", settings=settings, out=tmp_path, progress=False)
    biases = [
        FixedStateBias(structure(FixedStateBias.Settings, own, "")).measure(tmp_path, ())
        for own in ({"states": 8, "visitor": name} for name in ("focus-fire", "random"))
    ]
    assert biases[0] != biases[1]
