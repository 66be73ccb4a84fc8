import numpy as np
import pytest
from afem_samples import SMALL

from marl_core import Context, make_env
from marl_core.toolkit import TRAINING_SEEDS
from marl_env_afem.pde.families import FAMILIES
from marl_env_afem.shapers import ShaperSettings, SpatialMax


@pytest.mark.parametrize("pde", FAMILIES)
def test_an_episode_of_uniform_refinement(pde):
    env = make_env("afem", 1, SMALL | {"pde": pde})
    solid = pde == "poisson-3d"  # a marked tetrahedron is halved, so three steps make an eighth
    table, errors = env.reset({0: 3}), [1.0]
    while table.running[0]:
        step = env.step(np.ones(len(table.copy), int))
        shaped, _ = SpatialMax(ShaperSettings(), Context(spec=env.spec)).shape(table, step)
        np.testing.assert_allclose(shaped, step.reward)
        assert step.metrics["elements"] == (2 if solid else 4) * len(table.copy)
        table = step.observation
        errors.append(step.metrics["error_squared"][0])
    assert (len(errors), step.terminated[0]) == (4, True)
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < (0.5 if solid else 1e-9)  # the last triangles are the reference's own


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
