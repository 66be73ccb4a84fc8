import itertools

import numpy as np
import pytest

from marl_experiments import improvement_estimate, iqm, iqm_estimate
from marl_experiments.statistics import can_tell, p_value


def strata(*lists):
    return [np.array(values, float) for values in lists]


def test_the_interquartile_mean_drops_whole_quarters():
    assert iqm(np.array([100.0, 1, 5, 2, 3, 4, 6, -50])) == 3.5
    assert iqm(np.array([1.0, 2, 3, 7, 100])) == 4
    assert iqm(np.array([1.0, 2, 6])) == 3


def test_three_runs_give_students_interval_and_one_gives_none():
    # The standard error is √(7 / 3), and t at two degrees of freedom is 4.303.
    estimate = iqm_estimate(strata([1, 2, 6]))
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx(
        (3, -3.572, 9.572), abs=1e-3
    )
    assert iqm_estimate(strata([4])).low is None


def test_four_runs_give_students_interval_widened_for_a_median():
    estimate = iqm_estimate(strata([0, 0, 0, 1]))  # their standard deviation is a half
    assert estimate.high == pytest.approx(3.182 * 0.5 / 2 * 1.193**0.5, abs=1e-3)


def test_more_runs_give_the_interval_of_a_trimmed_mean():
    # Winsorised, they are 2, 2, 3, 7, 7, whose squares about 4.2 add up to 26.8; h is 3.
    estimate = iqm_estimate(strata([1, 2, 3, 7, 100]))
    assert estimate.high - 4 == pytest.approx(4.303 * (26.8 / 6) ** 0.5, abs=1e-3)


def test_only_the_spread_within_tasks_counts():
    estimate = iqm_estimate(strata([0, 0, 0, 0], [10, 10, 10, 10]))
    assert (estimate.low, estimate.high) == (5, 5)


def test_the_probability_of_improvement_halves_ties_and_averages_tasks():
    assert improvement_estimate(strata([1, 3]), strata([1, 2])).value == 2.5 / 4
    estimate = improvement_estimate(strata([5, 6], [0, 0, 0]), strata([1, 2], [900, 901]))
    assert estimate.value == 0.5
    assert estimate.low == pytest.approx(1 - estimate.high) != 0.5


def test_the_p_value_is_the_share_of_orders_as_extreme():
    assert p_value(strata([4, 5, 6]), strata([1, 2, 3])) == pytest.approx(2 / 20)
    assert p_value(strata([4, 5, 6], [4, 5, 6]), strata([1, 2, 3], [1, 2, 3])) == pytest.approx(
        2 / 400
    )
    assert p_value(strata([1, 1]), strata([1, 1])) == 1
    pooled = np.array([1, 2, 2, 5, 2, 3, 5, 7, 9.0])
    distances = [
        abs(improvement_estimate([pooled[list(some)]], [np.delete(pooled, some)]).value - 0.5)
        for some in itertools.combinations(range(9), 4)
    ]
    assert p_value([pooled[:4]], [pooled[4:]]) == pytest.approx(
        np.mean(np.array(distances) >= distances[0] - 1e-12)
    )


def test_many_runs_use_the_normal_limit():
    # U = 40 × 40 / 2 + 187.5, and its deviation is √(40 × 40 × 81 / 12) = 103.9.
    assert p_value([np.arange(40.0) + 5], [np.arange(40.0)]) == pytest.approx(0.0712, abs=0.002)


def test_four_seeds_each_are_the_fewest_that_can_tell():
    assert [can_tell([np.zeros(n)], [np.zeros(n)]) for n in (1, 3, 4)] == [False, False, True]
    assert not can_tell([np.zeros(1)], [np.zeros(100)])


@pytest.mark.parametrize("seeds", [3, 4, 5, 10])
def test_the_intervals_cover_as_often_as_they_say(seeds):
    trials = np.random.default_rng(0).normal(size=(1_500, 2, seeds))
    assert 0.92 < np.mean([iqm_estimate([a]).covers(0) for a, _ in trials]) < 0.98
    assert 0.92 < np.mean([iqm_estimate([a, b]).covers(0) for a, b in trials]) < 0.98
    chance = 0.6382  # that a normal score beats one whose mean is half a deviation lower
    assert np.mean([improvement_estimate([a + 0.5], [b]).covers(chance) for a, b in trials]) > 0.92


def test_a_run_that_differs_from_tied_ones_still_widens_the_interval():
    estimate = iqm_estimate(strata([500, 500, 500, 500, 20]))
    assert estimate.low < estimate.value == 500
