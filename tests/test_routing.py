"""The routing environment with the learner and the policy that were made for it."""

import os
import statistics
from pathlib import Path

import pytest
from core_samples import outcome

import marl_core
from marl_core.cli import main
from marl_core.plugins.registry import Registry
from marl_env_cvrp import read_instance, solve_files

EXAMPLE = Path(__file__).parent.parent / "examples" / "depot.vrp"


def cost(policy, **settings):
    values = {key.replace("_", ".", 1): value for key, value in settings.items()}
    return marl_core.evaluate(policy, env="cvrp", settings=values, episodes=20).metrics["cost"]


def test_training_on_mixed_sizes_shortens_tours_and_resumes_exactly(tmp_path):
    config = {
        "copies": 16,
        "env": {"name": "cvrp", "customers": 10, "min_customers": 6},
        "learner": {
            "name": "pomo",
            "width": 32,
            "heads": 2,
            "layers": 1,
            "distance_weight": 0,
            "decay_share": 0,
        },
    }
    marl_core.run(config, steps=6_000, out=tmp_path / "a", progress=False)
    marl_core.resume(tmp_path / "a", steps=12_000, progress=False)
    marl_core.run(tmp_path / "a/config.toml", out=tmp_path / "b", progress=False)
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")
    first, *_, last = marl_core.read_run(tmp_path / "a").metrics
    assert last["eval/mean_cost"] < 0.85 * first["eval/mean_cost"]


def test_augmentation_and_sampling_improve_on_one_greedy_view():
    size = {"env_customers": 30, "env_starts": 4}
    plain = cost("pomo-cvrp", **size, env_repeats=1)
    assert cost("pomo-cvrp", **size, env_repeats=8, learner_augment=False) == pytest.approx(plain)
    assert cost("pomo-cvrp", **size, env_repeats=8) < plain
    assert cost("pomo-cvrp", **size, env_repeats=32, learner_decoding="sampled") < plain


def test_the_shipped_policy_is_small_and_repeats_exactly():
    assert Registry().find("policy", "pomo-cvrp").target.stat().st_size < 2e6
    first, second = solve_files([EXAMPLE, EXAMPLE], policy="pomo-cvrp", seconds=0)
    assert (first.policy, first.routes) == ("pomo-cvrp", second.routes)


@pytest.mark.skipif("MARL_TEST_DATA" not in os.environ, reason="needs the public instances")
def test_the_shipped_policy_is_within_six_per_cent_on_the_public_files():
    paths = Path(os.environ["MARL_TEST_DATA"], "cvrp").glob("*.vrp")
    instances = {path: read_instance(path) for path in paths}
    usable = [p for p, i in instances.items() if i.coordinates is not None and i.customers <= 200]
    assert len(usable) == 10
    solved = solve_files(usable, policy="pomo-cvrp", seconds=0)
    assert statistics.fmean(one.gap for one in solved) < 0.06


def test_a_size_that_is_given_replaces_the_policys_range_of_sizes(tmp_path, capsys):
    sizes = set()
    evaluation = marl_core.evaluate(
        "pomo-cvrp",
        settings={"env.customers": 25, "env.starts": 2},
        watch=lambda env: sizes.add(env.instance(len(sizes)).customers),
    )
    assert sizes == {25}
    assert evaluation.inherited == {"env.generator": "varied", "env.repeats": 8}
    assert main(["eval", "pomo-cvrp", "--episodes", "1", "--set", "env.starts=2"]) == 0
    assert "env.min_customers=30" in capsys.readouterr().out

    settings = {"env.customers": 25, "env.starts": 2, "eval.episodes": 1}
    marl_core.run(init_from="pomo-cvrp", steps=1, settings=settings, out=tmp_path, progress=False)
    config = marl_core.read_run(tmp_path).config
    assert ("min_customers" in config["env"], config["eval"]["env"]) == (False, {"repeats": 8})


def test_without_a_search_the_default_is_the_better_of_the_policy_and_savings():
    default, *both = (
        solve_files([EXAMPLE], policy=policy, seconds=0)[0].cost
        for policy in (None, "pomo-cvrp", "savings")
    )
    assert default == min(both) < max(both)


def test_a_baseline_is_scored_on_a_policys_own_task():
    """`like` brings the environment with its settings."""
    like = marl_core.evaluate("savings", like="pomo-cvrp", episodes=2)
    assert like.inherited == marl_core.evaluate("pomo-cvrp", episodes=1).inherited != {}
    named = marl_core.evaluate("savings", env="cvrp", settings=like.inherited, episodes=2)
    assert like.metrics == named.metrics
    assert "length of the routes" in like.score_meaning
    with pytest.raises(marl_core.UsageError, match="Name a run folder or a trained policy"):
        marl_core.evaluate("savings", like="savings")
