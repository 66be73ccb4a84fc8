import json

import numpy as np
import pytest
from attrs import evolve

import marl_core
from marl_core.cli import main
from marl_env_cvrp import faults, savings_routes, search, solve_files, tour_cost, verify_files
from marl_env_cvrp.builders import Builder, rollouts_for
from marl_env_cvrp.generators import uniform


@pytest.fixture
def cvrp(capsys):
    def call(*arguments):
        status = main(["cvrp", *map(str, arguments)])
        return status, *capsys.readouterr()

    return call


def test_solve_writes_what_verify_accepts(cvrp, save, tmp_path):
    save("Route #1: 1\nRoute #2: 2\nRoute #3: 3 4\nCost 287\n", "tiny.sol")
    out, plot = tmp_path / "new.sol", tmp_path / "routes.png"
    status, text, _ = cvrp(
        "solve", save(), "--seconds", 0.05, "--out", out, "--plot", plot, "--json"
    )
    (result,) = json.loads(text)
    assert (status, result["name"], result["cost"]) == (0, "tiny", 246)
    assert result["policy_cost"] >= 246
    assert result["gap"] == pytest.approx(246 / 287 - 1)
    assert sorted(map(sorted, result["routes"])) == [[1, 2], [3, 4]]
    assert out.read_text().endswith("\nCost 246\n")
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert cvrp("verify", save(), out)[0] == 0
    status, text, _ = cvrp("verify", save(), save("Route #1: 1 2", "bad.sol"))
    assert status == 1
    assert "no route serves customers 3, 4" in text


def test_the_text_gives_both_costs_and_the_rounding(cvrp, save):
    _, text, _ = cvrp("solve", save(), "--seconds", 0, "--policy", "savings", "--round", "none")
    for part in ("not rounded", "policy cost  245.8", "final cost   245.8", "Route #2:"):
        assert part in text


def test_nothing_is_overwritten_or_written_before_all_is_checked(cvrp, save, clean, tmp_path):
    path, beside = save(), save("Route #1: 1 2\nRoute #2: 3 4\n", "tiny.sol")
    twin, bad = save(clean, "sub/tiny.vrp"), save(clean.replace("5 7", "5 70"), "bad.vrp")
    before = {p: p.read_bytes() for p in tmp_path.rglob("*.*")}
    for arguments, message in [
        ((path, "--out", beside), "own solution"),
        ((path, "--out", tmp_path), "own solution"),
        ((twin, "--out", beside), "already exists"),
        ((path, "--out", path), "is a file"),
        ((path, twin, "--out", tmp_path / "new"), "would both be written"),
        ((path, twin, "--out", tmp_path / "new.sol"), "can hold one solution"),
        ((path, bad, "--out", tmp_path / "new"), "node 5"),
        ((path, "--out", tmp_path / "new.txt"), "a file's name"),
        ((path, "--out", path / "new.sol"), "could not be written"),
        ((path, "--seconds=-1"), "zero or more"),
        ((path, "--policy", "random"), "heuristic"),
        ((tmp_path / "absent.vrp",), "can't be read"),
        ((), "at least one"),
    ]:
        status, _, error = cvrp("solve", *arguments)
        assert status == 2
        assert message in error
    assert {p: p.read_bytes() for p in tmp_path.rglob("*.*")} == before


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
    assert (solved.policy, "not installed" in solved.note) == ("savings", True)


def test_route_limits_hold_through_polishing(public, tmp_path):
    solve_files([public / "CMT6.vrp"], out=tmp_path / "out", seconds=0.1)
    verdict = verify_files(public / "CMT6.vrp", tmp_path / "out" / "CMT6.sol")
    assert (verdict.valid, verdict.rounding) == (True, "none")


@pytest.mark.parametrize("scale", [1e-3, 1e9])
def test_search_improves_routes_at_any_scale(scale):
    instance = uniform(np.random.default_rng(0), 30)
    instance = evolve(instance, coordinates=scale * instance.coordinates)
    alone = [[customer] for customer in range(1, 31)]
    routes = search(instance, 0.2, alone)
    assert faults(instance, routes) == []
    assert tour_cost(instance, routes) < 1.2 * tour_cost(instance, savings_routes(instance))


def test_a_missing_road_does_not_blind_the_search():
    instance = uniform(np.random.default_rng(0), 30)
    weights = instance.distances.copy()
    weights[1, 2] = 1e12
    instance = evolve(instance, weights=weights)
    routes = search(instance, 0.2, [[customer] for customer in range(1, 31)])
    assert tour_cost(instance, routes) < 1.2 * tour_cost(instance, savings_routes(instance))


def test_infeasible_routes_are_never_written(save, tmp_path, monkeypatch):
    monkeypatch.setattr(Builder, "build", lambda self, instance: [[1, 2, 3, 4]])
    with pytest.raises(RuntimeError, match="infeasible"):
        solve_files([save()], out=tmp_path / "new.sol", policy="savings")
    assert not (tmp_path / "new.sol").exists()


def test_effort_is_bounded_by_size():
    assert [rollouts_for(n) for n in (200, 1000, 5000)] == [(200, 8), (8, 8), (2, 1)]
