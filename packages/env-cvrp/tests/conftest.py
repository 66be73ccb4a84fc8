import os
from pathlib import Path

import pytest

CLEAN = """NAME : tiny
COMMENT : made for tests
TYPE : CVRP
DIMENSION : 5
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 0 30
3 40 31
4 -50 0
5 -50 -21
DEMAND_SECTION
1 0
2 4
3 6
4 3
5 7
DEPOT_SECTION
1
-1
EOF
"""


@pytest.fixture
def clean():
    """Its best routes are 1 2 and 3 4, which cost 30 + 40 + 51 and 50 + 21 + 54."""
    return CLEAN


@pytest.fixture
def save(tmp_path):
    def write(text=CLEAN, name="tiny.vrp"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def public():
    folder = Path(os.environ.get("MARL_TEST_DATA", "/nonexistent"), "cvrp")
    if not folder.is_dir():
        pytest.skip("MARL_TEST_DATA has no cvrp folder")
    return folder
