import pytest

from marl_core import UsageError, make_env


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"subcarriers": 5}, "6 users need a subcarrier each, and there are 5"),
        ({"semantic_users": 0}, "'semantic_users' must be >= 1"),
        ({"power_watts": -1}, "'power_watts' must be > 0"),
        ({"distance_m": [500, 50]}, "'distance_m' must give its lower end first"),
        ({"ratio": [0.9, 0.1]}, "'ratio' must give its lower end first"),
        ({"similarity_table": "absent.csv"}, "can't be read"),
    ],
)
def test_impossible_cells_are_refused(values, message):
    with pytest.raises(UsageError, match=message):
        make_env("wireless", 1, values)
