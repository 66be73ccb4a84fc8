import attrs
import numpy as np
import pytest
from PIL import Image

import marl_core
from marl_core import TRAINING_SEEDS, Context, Observation, Step, make_env
from marl_env_afem import heuristics, pareto
from marl_env_afem.curves import Curve
from marl_env_afem.estimators import Solution
from marl_env_afem.families import FAMILIES
from marl_env_afem.graphs import graph
from marl_env_afem.loads import Load
from marl_env_afem.pdes import Poisson
from marl_env_afem.shapers import ShaperSettings, Spatial, SpatialMax, SpatialVolume, SummedSettings

SMALL = {"reference_refinements": 3, "horizon": 3, "cache": False}


def worked(shaper, settings, over_limit=False):
    """Two elements split in four, one split by closure, and one left alone."""
    before, after = [0.8, 0.5, 0.4, 0.3], [0.3, 0.5, 0.6, 0.1, 0.5, 0.1, 0.2, 0.05, 0.1, 0.1, 0.35]
    signals = {
        "errors": np.tile(np.reshape(before, (-1, 1, 1)), (1, 3, 1)),
        "next_errors": np.tile(np.reshape(after, (-1, 1, 1)), (1, 3, 1)),
        "initial_errors": np.array([[[2.0], [4.0], [8.0]]]),
        "field_weights": np.ones((1, 1)),
        "area": np.array([0.5, 0.25, 0.1, 0.1]),
        "price": np.array([0.01]),
        "over_limit": np.array([over_limit]),
    }
    table = Observation(
        features=None, copy=np.zeros(4, int), active=np.ones(4, bool), running=np.ones(1, bool)
    )
    step = Step(
        observation=None,
        parent=np.repeat(range(4), [4, 4, 2, 1]),
        reward=None,
        terminated=None,
        truncated=None,
        signals=signals,
    )
    return shaper(settings, None).shape(table, step)[0]


def test_worked_rewards():
    raw = {"normalise": False, "element_penalty": 0}
    maximum, summed = np.array([0.2, 0, 0.3, -0.05]), np.array([-0.7, -0.35, 0.2, -0.05])
    costs = np.array([0.03, 0.03, 0.01, 0])
    assert worked(SpatialMax, ShaperSettings(**raw)) == pytest.approx(maximum)
    assert worked(SpatialMax, ShaperSettings()) == pytest.approx(maximum / 2 - costs)
    assert worked(SpatialMax, ShaperSettings(), over_limit=True) == pytest.approx(
        maximum / 2 - costs - 250
    )
    assert worked(Spatial, SummedSettings()) == pytest.approx(summed / 4 - costs)
    assert worked(Spatial, SummedSettings(metric="squared")) == pytest.approx(summed / 8 - costs)
    assert worked(SpatialVolume, SummedSettings(**raw)) == pytest.approx(
        summed / [0.5, 0.25, 0.1, 0.1]
    )


@pytest.mark.parametrize("pde", FAMILIES)
def test_an_episode_of_uniform_refinement(pde):
    env = make_env("afem", 1, SMALL | {"pde": pde})
    table, errors = env.reset({0: 3}), [1.0]
    while table.running[0]:
        step = env.step(np.ones(len(table.copy), int))
        shaped, _ = SpatialMax(ShaperSettings(), Context(spec=env.spec)).shape(table, step)
        np.testing.assert_allclose(shaped, step.reward)
        assert step.metrics["elements"] == 4 * len(table.copy)
        table = step.observation
        errors.append(step.metrics["error_squared"][0])
    assert (len(errors), step.terminated[0]) == (4, True)
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 1e-9  # the last mesh is the reference's own


def test_passing_the_limit_ends_the_episode_and_is_penalised():
    env = make_env("afem", 1, SMALL | {"element_limit": 50})
    step = env.step(np.ones(len(env.reset({0: 0}).copy), int))
    assert step.terminated[0]
    assert step.reward.sum() == pytest.approx(-1000, abs=20)


def test_training_cycles_through_its_pool_and_evaluation_does_not():
    env = make_env("afem", 1, SMALL | {"pool": 3, "reference_refinements": 1})

    def drawn(seeds):
        episodes = [env.reset({0: seed}) and env.episode(0) for seed in seeds]
        assert len({episode.price for episode in episodes}) == len(seeds)
        assert all(1e-3 <= episode.price <= 1e-1 for episode in episodes)
        return {episode.solution.mesh.points.tobytes() for episode in episodes}

    training, held_out = drawn(range(TRAINING_SEEDS[0], TRAINING_SEEDS[0] + 9)), drawn(range(9))
    assert (len(training), len(held_out), training & held_out) == (3, 9, set())


def test_edges_join_neighbours_both_ways_and_features_ignore_units():
    mesh = FAMILIES["poisson"](np.random.default_rng(0)).mesh

    def seen(size, load):
        scaled = attrs.evolve(mesh, points=size * (mesh.points + 7))
        solution = Solution.of(
            Poisson(mesh=scaled, load=Load(constant=load), dirichlet=np.zeros(6)), scaled
        )
        return graph(solution, "improved", scale=solution.error_scale, price=0.01, progress=0)

    table, other = seen(1, 1.0), seen(1e-5, 300.0)
    np.testing.assert_allclose(table.features, other.features, atol=1e-5)
    np.testing.assert_allclose(table.edge_features, other.edge_features, atol=1e-5)
    corners = [set(triangle) for triangle in mesh.triangles.tolist()]
    touching = [
        [i, j] for i, a in enumerate(corners) for j, b in enumerate(corners) if len(a & b) > 1
    ]
    assert sorted(table.edges.tolist()) == touching


def test_worked_marking():
    indicator = np.array([1.0, 5.0, 1.0, 3.0])
    assert heuristics.dorfler(indicator, 0.5).tolist() == [False, True, False, False]
    assert heuristics.dorfler(indicator, 0.51).tolist() == [False, True, False, True]
    assert heuristics.above_share_of_maximum(indicator, 0.5).tolist() == [False, True, False, True]


def test_curves_interpolate_each_problem_and_admit_gaps():
    curve = Curve(
        np.array([[100, 100], [10_000, 900]]), np.array([[1, 4], [1e-2, 4 / 81]]), "squared"
    )
    assert curve.error_at(300) == pytest.approx(np.sqrt(1 / 3 * 4 / 9))
    assert (curve.error_at(1000), curve.coverage(1000)) == (None, 0.5)


def test_every_strong_baseline_beats_uniform_refinement():
    settings = {"env.reference_refinements": 4, "env.horizon": 4, "env.cache": False}
    names = ["uniform", "zz-dorfler", "residual-dorfler", "oracle", "max-oracle"]
    uniform, *others = (
        c.error_at(700) for c in pareto(problems=1, baselines=names, settings=settings).values()
    )
    assert max(others[:3]) < 0.6 * uniform
    assert others[3] < uniform  # it aims at another metric


def test_each_step_is_pictured(tmp_path):
    marl_core.evaluate("oracle", env="afem", episodes=1, settings={"env": SMALL}, record=tmp_path)
    with Image.open(tmp_path / "episode-0000.gif") as animation:
        assert animation.n_frames == 4
