import json

import pytest
from cvrp_samples import FILES

from marl_core.cli import main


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
    for part in ("not rounded", "first cost   245.8", "final cost   245.8", "Route #2:"):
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
        ((path, "--seconds", 1, "--iterations", 5), "not both"),
        ((path, "--capacity", 5), "for .csv files"),
        ((FILES / "stops.csv",), "--capacity 100"),
        ((path, "--vehicles", 1, "--out", tmp_path / "new.sol"), "at least 2 vehicles"),
    ]:
        status, _, error = cvrp("solve", *arguments)
        assert status == 2
        assert message in error
    assert {p: p.read_bytes() for p in tmp_path.rglob("*.*")} == before


def test_a_fleet_is_respected_and_verified(cvrp, save, clean, tmp_path):
    assert cvrp("verify", FILES / "vehicles.vrp", FILES / "vehicles.sol")[:2] == (
        0,
        "t: valid, cost 220, distances rounded to the nearest integer\n",
    )
    status, text, _ = cvrp(
        "verify", FILES / "vehicles.vrp", save("Route 1: 1\nRoute 2: 2\nRoute 3: 3", "x.sol")
    )
    assert (status, "3 routes, for a fleet of 2" in text) == (1, True)
    unpackable = save(clean.replace("2 4\n3 6\n4 3\n5 7", "2 6\n3 6\n4 6\n5 1") + "VEHICLES : 2")
    status, _, error = cvrp("solve", unpackable, "--iterations", 10, "--out", tmp_path / "new.sol")
    assert (status, "no routes were found for a fleet of 2" in error) == (2, True)
    assert not (tmp_path / "new.sol").exists()


def test_decimals_are_not_rounded_and_both_costs_are_printed(cvrp):
    text = cvrp("solve", FILES / "lattice.vrp", "--iterations", 10)[1]
    assert "final cost   11.31" in text
    assert "rounded to the nearest integer, these routes cost 8\n" in text
