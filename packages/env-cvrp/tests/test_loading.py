import pytest
from cvrp_samples import BEST, COORDINATES, swapped

import marl_core
from marl_core import UsageError, make_env
from marl_env_cvrp import solve_files
from marl_env_cvrp.loading import load


def test_rounding_is_the_formats_unless_there_are_decimals_or_a_solution_shows_otherwise(
    save, clean
):
    assert load(save())[0].rounding == "nearest"
    small = "1 0 0\n2 0 .3\n3 .4 .31\n4 .5 0\n5 .5 .21\n"
    assert load(save(swapped(clean, (COORDINATES, small)), "unit.vrp"))[0].rounding == "none"
    assert load(save(swapped(clean, ("40 31", "40.0 31")), "a.vrp"))[0].rounding == "none"
    for cost, rounding in (
        ("246", "nearest"),
        ("245.85", "none"),
        ("245.8", "none"),
        ("245.86", "none"),
    ):
        save(f"{BEST}Cost {cost}", "tiny.sol")
        instance, reference = load(save())
        assert (instance.rounding, reference) == (rounding, pytest.approx(float(cost), abs=0.06))
    assert load(save(), "nearest")[1] == 246


def test_a_wrong_solution_beside_a_file_gives_no_gap(save, caplog):
    save("Route #1: 1 2 3 4\nCost 9", "tiny.sol")
    assert load(save())[1] is None
    assert "route 1 carries 20" in caplog.text


def test_a_folder_of_files_stands_in_for_the_generator(save, clean, tmp_path):
    save()
    save(swapped(clean, (": 5", ": 4"), ("5 -50 -21\n", ""), ("5 7\n", "")), "other.VRP")
    result = marl_core.evaluate("savings", env="cvrp", settings={"env.files": str(tmp_path)})
    solved = solve_files(sorted(tmp_path.iterdir()), policy="savings", seconds=0)
    assert {episode["cost"] for episode in result.per_episode} == {s.cost for s in solved}

    env = make_env("cvrp", 1, {"files": str(tmp_path)})
    env.reset({0: 0})
    make_env("cvrp", 1, {"files": str(tmp_path)}).restore(env.state())
    save(swapped(clean, ("40 31", "41 31")))
    with pytest.raises(UsageError, match="have changed"):
        make_env("cvrp", 1, {"files": str(tmp_path)}).restore(env.state())


def test_a_run_that_began_on_rounded_decimals_goes_on_with_them(save, clean, tmp_path):
    save()
    env = make_env("cvrp", 1, {"files": str(tmp_path)})
    env.reset({0: 0})
    save(swapped(clean, ("40 31", "40.0 31")))
    later = make_env("cvrp", 1, {"files": str(tmp_path)})
    later.restore(env.state())
    assert later.instance(0).rounding == "nearest"
