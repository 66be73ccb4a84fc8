import csv

import numpy as np
import pytest
from cvrp_samples import FILES

from marl_core import UsageError
from marl_env_cvrp import solve_files
from marl_env_cvrp.stop_files import read_stops

STOPS = "name,x,y,demand\nMüller,0,3.5,0.1\nDepot,0,0,\n=SUM(A1),0,1200.25,0.2\n007,-4,0,0.3\n"
MATRIX = (
    ",007,Depot,Müller,=SUM(A1)\n007,,4,9,9\nDepot,4,0,1,7\nMüller,9,7,0,1.5\n=SUM(A1),9,1,7,0\n"
)


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "with a mark": lambda text: text.encode("utf-8-sig"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "European": european,
    "with thousands": lambda text: european(text).replace("1200", "1.200"),
    "with a hint": lambda text: "sep=;\n" + european(text),
    "quoted": lambda text: '"' + european(text).replace(";", '","').replace("\n", '"\n"') + '"',
    "padded": lambda text: ",,,,\n" + text.replace(",", " , ").replace("\n", ",,\n") + ",,,,\n",
    "with a title": lambda text: "Monday's round,,,\n\n" + text,
    "other headings": lambda text: text.replace("name,x,y,demand", "Stop,X,Y,Demand (t)"),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_read_the_same_however_they_were_saved(save, way):
    stops, matrix = save(SAVED[way](STOPS), "stops.csv"), save(SAVED[way](MATRIX), "matrix.csv")
    instance = read_stops(stops, 0.3, matrix)
    assert instance.stop_names == ("Depot", "Müller", "=SUM(A1)", "007")
    assert (instance.demands.tolist(), instance.capacity) == ([0, 1, 2, 3], 3)
    assert instance.coordinates.tolist() == [[0, 0], [0, 3.5], [0, 1200.25], [-4, 0]]
    assert instance.weights.tolist() == [[0, 1, 7, 4], [7, 0, 1.5, 9], [1, 7, 0, 9], [4, 9, 9, 0]]


def test_routes_are_written_by_name_and_names_stay_text(save, tmp_path):
    files = {"matrix": save(MATRIX, "matrix.csv"), "out": tmp_path / "routes.csv"}
    (solved,) = solve_files([save(STOPS, "stops.csv")], capacity=0.3, iterations=500, **files)
    assert (solved.cost, solved.loads) == (11.5, [0.3, 0.3])
    rows = list(csv.reader(files["out"].read_text("utf-8-sig").splitlines()))
    assert sorted(row[1:] for row in rows[1:]) == [
        ["1", "007", "0.3", "0.3", "8"],
        ["1", "Müller", "0.1", "0.3", "3.5"],
        ["2", "'=SUM(A1)", "0.2", "0.3", "3.5"],
    ]


def test_routes_are_written_with_the_marks_that_the_stops_had(save, tmp_path):
    stops = save(european("name,x,y,demand\ndepot,0,0,0\nSt Mary,0,1.25,0.5"), "stops.csv")
    solve_files([stops], capacity=1, seconds=0, out=tmp_path / "routes.csv")
    assert (tmp_path / "routes.csv").read_text().splitlines()[1] == "1;1;St Mary;0,5;0,5;2,5"


def test_a_bare_matrix_is_in_the_stops_order_and_needs_no_places(save):
    stops = save("name,demand\na,1\ndepot,0", "stops.csv")
    assert read_stops(stops, 1, save("0,2\n3,0", "m.csv")).weights.tolist() == [[0, 3], [2, 0]]


def test_a_matrix_may_write_names_in_another_case(save):
    matrix = save(MATRIX.replace("Müller", "MU\u0308LLER"), "matrix.csv")
    assert read_stops(save(STOPS, "stops.csv"), 1, matrix).weights[1].tolist() == [7, 0, 1.5, 9]


def test_the_globe_is_measured_in_kilometres_across_the_date_line(save):
    text = "name,lat,lon,demand\nhome,0,179.5,0\neast,0,-179.5,1\npole,90,0,1"
    distances = read_stops(save(text, "stops.csv"), 5).distances
    assert distances[0, 1:] == pytest.approx([111.195, 10_007.557], abs=1e-3)


def test_a_city_is_routed_by_name(tmp_path):
    (solved,) = solve_files(
        [FILES / "stops.csv"], capacity=100, iterations=2_000, plot=tmp_path / "a.png"
    )
    names = [name for route in solved.stops for name in route]
    assert sorted(names) == sorted(np.loadtxt(FILES / "stops.csv", str, delimiter=",")[2:, 0])
    assert (solved.unit, max(solved.loads) <= 100) == ("km", True)
    assert sum(solved.distances) == pytest.approx(solved.cost)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("demand", "weight", "line 1: the headings must include"),
        ("demand", "demand,Due time", "time windows"),
        ("3.5", "3,5", "line 2: it has more cells"),
        ("3.5", "north", "line 2: 'north' is not a number"),
        ("3.5", '"3,5"', "decimals both ways"),
        ("0.3", "0.4", "line 5: a demand of 0.4 is not between"),
        ("0.3", "", "line 5: a number is missing"),
        ("Depot,0,0,", "Yard,0,0,0", "line 2: the depot has a demand"),
        ("007", "depot", "line 5: this is a second depot"),
        ("007", "", "line 5: the stop has no name"),
        ("007", "008", "no column for '008'"),
        ("007", "Müller", "is there twice"),
        ("x,y", "lat,lon", "line 4: this is no latitude"),
        (STOPS, 'name,x,y,demand\na,0,0,0\nb,"1,200",0,0', "may have decimals or thousands"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(save, old, new, message):
    with pytest.raises(UsageError, match=message):
        read_stops(save(STOPS.replace(old, new), "stops.csv"), 0.3, save(MATRIX, "matrix.csv"))
