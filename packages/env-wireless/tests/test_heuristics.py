import numpy as np
import pytest

import marl_core
from marl_core import make_env
from marl_env_wireless.heuristics import Grid, GridSettings


def test_the_oracles_values_are_what_its_actions_earn():
    env = make_env("wireless", 40)
    env.reset(dict.fromkeys(range(40), 3))
    grid = Grid(GridSettings(), env)
    assert len(grid.actions) == 3_564
    chosen = np.random.default_rng(0).integers(3_564, size=40)
    expected = grid.system_qoe(env.now)[0, chosen]
    earned = env.step(grid.actions[chosen].reshape(-1, 3)).signals["qoe_system"]
    assert earned == pytest.approx(expected, abs=1e-5)


def test_a_constant_is_optimal_only_in_the_standard_variant():
    def scores(variant):
        values = {"env.variant": variant, "env.horizon": 3, "eval.copies": 50}
        return [
            marl_core.evaluate(policy, env="wireless", settings=values, episodes=100).metrics[
                "qoe_system"
            ]
            for policy in ("equal-allocation", "best-constant", "grid-oracle")
        ]

    assert scores("standard") == pytest.approx([0.891, 0.992, 0.992], abs=0.005)
    assert scores("contested") == pytest.approx([0.641, 0.744, 0.792], abs=0.03)
