import pytest

import marl_core
from marl_env_cvrp import solve_files
from marl_env_cvrp.builders import Builder


@pytest.mark.parametrize("policy", [None, "savings", "nearest-neighbour"])
@pytest.mark.parametrize(
    ("rows", "capacity", "cost"),
    [
        ([(3, 4, 1)], 1, 10),
        ([(3, 4, 1), (3, -4, 1)], 2, 18),
        ([(3, 4, 0), (3, -4, 0)], 1, 18),
        ([(3, 4, 4_000_000), (3, -4, 5_000_001)], 9_000_000, 20),
        ([(0, 0, 1), (0, 0, 1), (0, 0, 1)], 2, 0),
    ],
)
def test_degenerate_instances_are_solved(save, policy, rows, capacity, cost):
    nodes = list(enumerate([(0, 0, 0), *rows], 1))
    text = f"DIMENSION: {len(nodes)}\nCAPACITY: {capacity}\nNODE_COORD_SECTION\n"
    text += "".join(f"{n} {x} {y}\n" for n, (x, y, _) in nodes) + "DEMAND_SECTION\n"
    text += "".join(f"{n} {demand}\n" for n, (*_, demand) in nodes)
    assert solve_files([save(text)], policy=policy, seconds=0.02)[0].cost == cost


def test_savings_starts_where_the_policy_cannot_and_says_so(public, monkeypatch):
    (solved,) = solve_files([public / "E-n13-k4.vrp"], policy="nearest-neighbour", seconds=0)
    assert (solved.policy, "no coordinates" in solved.note) == ("savings", True)
    monkeypatch.setattr(marl_core, "list_components", lambda kind: [])
    (solved,) = solve_files([public / "P-n16-k8.vrp"], seconds=0)
    assert solved.policy == "savings"


def test_infeasible_routes_are_never_written(save, tmp_path, monkeypatch):
    monkeypatch.setattr(Builder, "build", lambda self, instance: [[1, 2, 3, 4]])
    with pytest.raises(RuntimeError, match="infeasible"):
        solve_files([save()], out=tmp_path / "new.sol", policy="savings")
    assert not (tmp_path / "new.sol").exists()
