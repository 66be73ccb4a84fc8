import numpy as np

from marl_env_afem import heuristics, pareto


def test_worked_marking():
    indicator = np.array([1.0, 5.0, 1.0, 3.0])
    assert heuristics.dorfler(indicator, 0.5).tolist() == [False, True, False, False]
    assert heuristics.dorfler(indicator, 0.51).tolist() == [False, True, False, True]
    assert heuristics.above_share_of_maximum(indicator, 0.5).tolist() == [False, True, False, True]


def test_every_strong_baseline_beats_uniform_refinement():
    settings = {"env.reference_refinements": 4, "env.horizon": 4, "env.cache": False}
    names = ["uniform", "zz-dorfler", "residual-dorfler", "oracle", "max-oracle"]
    uniform, *others = (
        c.error_at(700) for c in pareto(problems=1, baselines=names, settings=settings).values()
    )
    assert max(others[:3]) < 0.6 * uniform
    assert others[3] < uniform  # it aims at another metric
