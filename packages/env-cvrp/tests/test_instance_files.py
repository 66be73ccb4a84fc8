import numpy as np
import pytest
from cvrp_samples import COORDINATES, swapped

from marl_core import UsageError
from marl_env_cvrp import read_instance
from marl_env_cvrp.loading import load

DEMANDS = "1 0\n2 4\n3 6\n4 3\n5 7\n"


def facts(instance):
    return instance.distances.tolist(), instance.demands.tolist(), instance.capacity


SAVED = {
    "crlf": lambda t: t.replace("\n", "\r\n"),
    "cr": lambda t: t.replace("\n", "\r"),
    "byte-order mark": lambda t: "\ufeff" + t,
    "tabs": lambda t: t.replace(" ", "\t").replace("\n", "\t\n"),
    "blank lines": lambda t: t.replace("\n", "\n \n"),
    "lower case": str.lower,
    "no colons": lambda t: t.replace(" : ", " "),
    "colons after sections": lambda t: t.replace("SECTION", "SECTION :"),
    "late header": lambda t: swapped(t, ("CAPACITY : 10\n", ""), ("EOF", "CAPACITY : 10\nEOF")),
    "header past EOF": lambda t: swapped(t, ("CAPACITY : 10\n", "")) + "CAPACITY: 10",
    "EOF in a comment": lambda t: swapped(t, ("for tests", "EOF DEMAND_SECTION: 5")),
    "no EOF": lambda t: swapped(t, ("\n-1\nEOF\n", "")),
    "no depot section": lambda t: t.partition("DEPOT")[0],
    "rows out of order": lambda t: swapped(t, (DEMANDS, "5 7\n3 6\n1 0\n2 4\n4 3\n")),
    "depot in the middle": lambda t: swapped(
        t,
        (COORDINATES, "1 0 30\n2 40 31\n3 0 0\n4 -50 0\n5 -50 -21\n"),
        (DEMANDS, "1 4\n2 6\n3 0\n4 3\n5 7\n"),
        ("1\n-1", "3\n-1"),
    ),
    "from zero": lambda t: swapped(
        t,
        (COORDINATES, "0 0 0\n1 0 30\n2 40 31\n3 -50 0\n4 -50 -21\n"),
        (DEMANDS, "0 0\n1 4\n2 6\n3 3\n4 7\n"),
        ("1\n-1", "0\n-1"),
    ),
    "floats": lambda t: swapped(t, (": 10", ": 1.0e1"), ("2 4\n", "2 4.0  # four\n")),
    "latin-1 comment": lambda t: swapped(t, ("tests", "Köln")).encode("latin-1"),
    "comment in a section": lambda t: swapped(t, ("3 6\n", "COMMENT : big\n3 6\n")),
    "a vehicle each": lambda t: "VEHICLES : 4\n" + t,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, clean, form):
    assert facts(read_instance(save(SAVED[form](clean)))) == facts(read_instance(save()))


def explicit(clean, layout, numbers):
    section = f"EDGE_WEIGHT_FORMAT : {layout}\nEDGE_WEIGHT_SECTION\n{numbers}\n"
    return swapped(clean, ("EUC_2D", "EXPLICIT"), ("NODE_COORD_SECTION\n" + COORDINATES, section))


@pytest.mark.parametrize(
    ("layouts", "numbers"),
    [
        ("LOWER_ROW UPPER_COL", "1 2 5\n3 6 8 4\n7 9 10"),
        ("UPPER_ROW LOWER_COL", "1 2 3 4 5 6 7 8 9 10"),
        ("LOWER_DIAG_ROW UPPER_DIAG_COL", "0\n1 0\n2 5 0\n3 6 8 0\n4 7 9 10 0"),
        ("UPPER_DIAG_ROW LOWER_DIAG_COL", "0 1 2 3 4 0 5 6 7\n0 8 9 0 10 0"),
        ("FULL_MATRIX", "999 1 2 3 4 1 999 5 6 7 2 5 999 8 9 3 6 8 999 10 4 7 9 10 999"),
    ],
)
def test_explicit_layouts(save, clean, layouts, numbers):
    for layout in layouts.split():
        distances = read_instance(save(explicit(clean, layout, numbers))).distances
        assert distances[np.triu_indices(5, 1)].tolist() == list(range(1, 11))
        assert (distances == distances.T).all()
        assert not distances.diagonal().any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 -50 0\n", "", "NODE_COORD_SECTION has no row for node 4"),
        ("4 3\n", "3 6\n", "line 17: DEMAND_SECTION gave node 3 already, on line 16"),
        ("DIMENSION : 5", "DIMENSION : 4", "line 18: there is no node 5"),
        ("40 31", "40,5 31", "line 10: '40,5' has a comma"),
        ("40 31", "nan 31", "line 10: 'nan' is not a number"),
        ("40 31", "1e999 31", "line 10: '1e999' is above the limit"),
        ("40 31", "40 31 2", "line 10: a row of NODE_COORD_SECTION has 3 numbers, not 4"),
        ("5 7\n", "5 11\n", "line 18: node 5 has a demand of 11, above the capacity of 10"),
        ("5 7\n", "5 -1\n", "node 5 has a demand of -1"),
        ("5 7\n", "5 2.5\n", "node 5 has a demand of 2.5. Scale"),
        ("1\n-1", "2\n-1", "node 2 has a demand of 4, but is the depot"),
        ("1\n-1", "1\n2\n-1", "line 21: DEPOT_SECTION should hold one"),
        ("EOF", "DISTANCE : 120\nSERVICE_TIME : 13", "node 5 can't be reached.* takes 121"),
        ("EOF", "TIME_WINDOW_SECTION\n1 0 9", "line 22: .*time windows"),
        ("EOF", "EOF\nBACKHAUL_SECTION\n2", "line 23: 'BACKHAUL_SECTION' is unknown"),
        ("EOF", "VEHICLES : 0", "line 22: VEHICLES should be one number"),
        ("EOF", "CAPACITY : 12", "line 22: CAPACITY is given a second time"),
        (": CVRP", ": VRPTW", "line 3: TYPE VRPTW"),
        ("EUC_2D", "ATT", "line 5: EDGE_WEIGHT_TYPE ATT"),
        ("EOF", "EDGE_WEIGHT_SECTION\n1", "would ignore the EDGE_WEIGHT_SECTION"),
        ("DIMENSION : 5", "DIMENSION : 30002", "line 4: .*the limit is 30,000 customers"),
        ("CAPACITY : 10\n", "", "has no CAPACITY"),
    ],
)
def test_a_bad_file_is_refused_by_line_or_node(save, clean, old, new, message):
    with pytest.raises(UsageError, match=message):
        load(save(swapped(clean, (old, new))))


def test_other_unreadable_files_are_refused(save, clean):
    with pytest.raises(UsageError, match="has 10 numbers, but EDGE_WEIGHT_SECTION has 3"):
        read_instance(save(explicit(clean, "LOWER_ROW", "1 2 3")))
    with pytest.raises(UsageError, match="node 2 is 2 from itself"):
        read_instance(save(explicit(clean, "LOWER_DIAG_ROW", "0 1 2 3 4 0 5 6 7 0 8 9 0 10 0")))
    with pytest.raises(UsageError, match="not UTF-8"):
        read_instance(save(clean.encode("utf-16")))
    with pytest.raises(UsageError, match="has no DEMAND_SECTION"):
        read_instance(save(""))


def test_ceil_and_geo_distances(save, clean):
    assert read_instance(save(swapped(clean, ("EUC_2D", "CEIL_2D")))).distances[1, 2] == 41
    # TSPLIB's burma14 begins with these, and gives them these distances.
    burma = "1 16.47 96.10\n2 16.47 94.44\n3 20.09 92.54\n4 22.39 93.37\n5 25.23 97.24\n"
    instance = read_instance(save(swapped(clean, ("EUC_2D", "GEO"), (COORDINATES, burma))))
    assert instance.distances[0].tolist() == [0, 153, 510, 706, 966]
