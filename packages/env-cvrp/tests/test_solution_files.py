import pytest

from marl_core import UsageError
from marl_env_cvrp import read_solution, verify_files


def test_solutions_as_people_save_them(save):
    path = save("\ufeffroute 1:\t1 2\r\n\r\nROUTE #2 : 3 4 \r\nTime 1.5\r\ncost: 246", "x.sol")
    assert verify_files(save(), path).valid
    with pytest.raises(UsageError, match="line 1"):
        read_solution(save("1 2\n3 4", "x.sol"))
