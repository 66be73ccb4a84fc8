import numpy as np
from cvrp_samples import line

from marl_env_cvrp.construction import Construction, replay


def test_regret_pops_the_stack():
    assert replay([0, 3, 5, 7, 9, 2, 7, 0], customers=8) == ([[3, 5, 2, 7]], [(5, 7)])


def test_an_overload_of_one_in_a_billion_is_masked():
    work = Construction(1, 3, starts=1, repeats=1, regret=True)
    work.begin({0: line([10**9 - 5, 5, 6], 10**9)}, {0: 0})
    work.tours.first[:] = 1
    for action in (0, 1):
        work.advance(np.array([action]))
    assert work.observe().mask.tolist() == [[True, False, True, False, False]]
