import numpy as np
import pytest
import skfem

from marl_core import Observation, make_env
from marl_env_afem.error.reference import Reference
from marl_env_afem.pde.families import poisson, wide_poisson
from marl_env_afem.rewards import shared_rewards
from marl_env_afem.wide_domains import Outcome, WideProblem


def test_the_worst_error_sums_the_largest_thousandth_of_the_gaps():
    problem = poisson(np.random.default_rng(0))
    reference, solution = Reference.of(problem, 5, cache=False), problem.solution(problem.mesh)
    basis = skfem.Basis(problem.mesh.to_skfem(), skfem.ElementTriP1())
    coarse = basis.probes(reference.samples[:, :2].T.astype(float)) @ solution.fields[:, 0]
    gaps = np.sort(np.abs(coarse - reference.samples[:, 3]))
    assert reference.worst(solution) == pytest.approx([gaps[-(len(gaps) // 1_000) :].sum()])


def test_an_episode_reports_its_worst_error_relative_to_the_first_meshs():
    env = make_env("afem", 2, {"reference_refinements": 4, "horizon": 1, "cache": False})
    table = env.reset({0: 0, 1: 0})
    kept, refined = env.step(table.copy).metrics["error_worst"]
    assert refined < kept == 1


def test_the_shared_reward_on_worked_numbers():
    def table(rows):
        flags = np.ones(rows, bool)
        return Observation(features=None, copy=np.zeros(rows, int), active=flags, running=flags[:1])

    signals = {
        "errors": np.tile(np.array([3.0, 4])[:, None, None], (1, 4, 1)),
        "next_errors": np.ones((4, 4, 1)),
        "initial_errors": np.full((1, 4, 1), 7.0),
        "field_weights": np.ones((1, 1)),
        "price": np.array([0.1]),
        "over_limit": np.array([False]),
    }
    assert shared_rewards(signals, table(2), table(4), 1, 9) == pytest.approx(
        [np.log(5 / 2) - 0.2] * 2
    )


def test_a_wide_domain_keeps_its_elements_size_and_its_loads_density():
    problem = wide_poisson(np.random.default_rng(0), 6)
    assert 0.02 < problem.mesh.volumes.mean() < 0.05
    assert problem.load.nodal(problem.mesh).sum() == pytest.approx(36, rel=0.01)


@pytest.mark.slow
def test_the_cost_of_uniforms_error_is_interpolated_and_the_estimator_needs_less():
    wide = WideProblem(1.5, 20_000)
    exact = Reference.of(wide.problem, 6, cache=False)
    wide._reference, adaptive = exact, wide.uniform.error
    assert adaptive == pytest.approx(wide.refined(None, wide.depth).error, rel=0.3)

    def attempt(effort):
        return Outcome(100 * 2**effort, wide.uniform.error * 4 ** (2.5 - effort), 3**effort)

    found = wide.at_uniforms_error(attempt, 0)
    assert (found.elements, found.seconds) == pytest.approx((100 * 2**2.5, 3**2.5), rel=1e-3)
    stuck, ahead = (Outcome(9, wide.uniform.error * factor, 1) for factor in (2, 0.5))
    assert wide.at_uniforms_error(lambda _: stuck, 0).elements == np.inf
    assert wide.at_uniforms_error(lambda _: ahead, 0) == ahead
    assert wide.by_estimator().elements < 0.6 * wide.uniform.elements
