import json
import os
from pathlib import Path

import meshio
import numpy as np
import pytest
import skfem

from marl_core import UsageError
from marl_core.cli import main
from marl_env_afem import refine_file, triangulate
from marl_env_afem.mesh_reading import read_mesh
from marl_env_afem.problem_files import read_problem

L_SHAPE = triangulate([[[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]], 0.2)
HEURISTIC = {"policy": "residual-dorfler"}


def save(path, points=L_SHAPE.points, triangles=L_SHAPE.triangles, more=()):
    """An L with the boundaries `bottom` and `left`, and the regions `lower` and `upper`."""
    tagged = np.isin(L_SHAPE.line_tags, [0, 5])
    cells = [("line", L_SHAPE.lines[tagged]), ("triangle", triangles), *more]
    regions = 3 + (
        L_SHAPE.points[np.minimum(triangles, len(L_SHAPE.points) - 1), 1].mean(axis=1) > 1
    )
    tags = [
        1 + L_SHAPE.line_tags[tagged] // 5,
        regions,
        *(np.zeros(len(data), int) for _, data in more),
    ]
    names = {"bottom": [1, 1], "left": [2, 1], "lower": [3, 2], "upper": [4, 2]}
    mesh = meshio.Mesh(
        points, cells, cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags}, field_data=names
    )
    meshio.write(path, mesh, "gmsh22", binary=False)
    return path


def measures(path):
    """The area of each region and the length of each boundary."""
    file = read_mesh(path)
    mesh = file.mesh
    lengths = np.hypot(*(mesh.points[mesh.lines[:, 0]] - mesh.points[mesh.lines[:, 1]]).T)
    found = {name: mesh.areas[elements].sum() for name, elements in file.regions.items()}
    return (
        found
        | {name: lengths[lines].sum() for name, lines in file.boundaries.items()}
        | {"*": lengths.sum()}
    )


@pytest.mark.parametrize("suffix", [".msh", ".vtu", ".vtk"])
def test_tags_are_kept(tmp_path, suffix, caplog):
    source, out, again = (
        save(tmp_path / "in.msh"),
        tmp_path / f"out{suffix}",
        tmp_path / "again.msh",
    )
    assert 400 <= refine_file(source, 500, out, **HEURISTIC).elements <= 500
    refine_file(out, 900, again, **HEURISTIC)
    expected = measures(source)
    for path in (out, again):
        assert {name: measures(path)[name] for name in expected} == pytest.approx(expected)
        loaded = skfem.MeshTri.load(path)
        assert not loaded.p[0, loaded.facets[:, loaded.boundaries["left"]]].any()
    assert not caplog.messages


@pytest.mark.parametrize("suffix", [".obj", ".off", ".ply", ".stl", ".mesh", ".inp"])
def test_other_formats_keep_the_mesh_and_name_any_tags_lost(tmp_path, suffix, caplog):
    result = refine_file(save(tmp_path / "in.msh"), 100, tmp_path / f"out{suffix}", **HEURISTIC)
    file = read_mesh(result.out)
    assert (len(file.mesh), file.mesh.areas.sum()) == (result.elements, pytest.approx(3))
    assert ("left" in file.boundaries) != ("left" in caplog.text)


def test_overlapping_sets_become_gmsh_groups(tmp_path, caplog):
    cells = [("triangle", L_SHAPE.triangles), ("line", L_SHAPE.lines)]
    none = np.zeros(0, int)
    sets = {"a": [np.arange(4), none], "b": [np.arange(2, 6), none], "c": [none, np.arange(3)]}
    meshio.write(tmp_path / "in.inp", meshio.Mesh(L_SHAPE.points, cells, cell_sets=sets))
    result = refine_file(tmp_path / "in.inp", 200, tmp_path / "out.msh", **HEURISTIC)
    assert measures(result.out) == pytest.approx(measures(tmp_path / "in.inp"))
    assert measures(result.out).keys() == {"a", "b", "c", "*"}
    assert not caplog.messages


@pytest.mark.parametrize("suffix", [".inp", ".vtu", ".msh"])
def test_a_node_set_follows_its_boundary_and_can_be_given_values(tmp_path, suffix, caplog):
    coarse = triangulate([[[0, 0], [1, 0], [1, 1], [0, 1]]], 0.3)
    sets = {"FIXED": np.unique(coarse.lines)}
    meshio.write(
        tmp_path / "in.inp",
        meshio.Mesh(coarse.points, [("triangle", coarse.triangles)], point_sets=sets),
    )
    (tmp_path / "p.toml").write_text("[dirichlet]\nFIXED = 1")
    out = tmp_path / f"out{suffix}"
    file = read_mesh(
        refine_file(tmp_path / "in.inp", 200, out, problem=tmp_path / "p.toml", **HEURISTIC).out
    )
    assert file.nodes["FIXED"].tolist() == np.unique(file.mesh.lines).tolist()
    assert b"R3D3" not in out.read_bytes()
    assert not caplog.messages


def test_a_cell_in_two_gmsh_groups_is_written_once_elsewhere(tmp_path):
    source = save(tmp_path / "in.msh", more=[("triangle", L_SHAPE.triangles)])
    result = refine_file(source, 200, tmp_path / "out.vtu", **HEURISTIC)
    assert len(meshio.read(result.out).cells_dict["triangle"]) == result.elements


def test_numbered_tags_keep_their_numbers(tmp_path, caplog):
    cells = [
        ("triangle", L_SHAPE.triangles),
        ("line", L_SHAPE.lines),
        ("tetra", np.zeros((0, 4), int)),
    ]
    refs = {
        "medit:ref": [
            np.full(len(L_SHAPE), 7),
            np.where(L_SHAPE.line_tags, 10, 20),
            np.zeros(0, int),
        ]
    }
    meshio.write(tmp_path / "in.mesh", meshio.Mesh(L_SHAPE.points, cells, cell_data=refs))
    for name, key in {"out.msh": "gmsh:physical", "out.mesh": "medit:ref"}.items():
        out = refine_file(tmp_path / "in.mesh", 100, tmp_path / name, **HEURISTIC).out
        assert set(np.concatenate(meshio.read(out).cell_data[key])) == {7, 10, 20}
    assert not caplog.messages


def test_a_singularity_far_from_the_origin_stops_at_the_coordinates_resolution(tmp_path):
    source = save(tmp_path / "in.msh", points=L_SHAPE.points + 5e9)
    (tmp_path / "p.toml").write_text('pde = "laplace"\n[dirichlet]\nleft = 1\n"*" = 0')
    result = refine_file(
        source, 5000, tmp_path / "out.vtu", problem=tmp_path / "p.toml", **HEURISTIC
    )
    assert result.elements >= 4000
    assert np.sqrt(read_mesh(result.out).mesh.side_squares.min()) > 1e-4


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.off", "OFF\n\n# nothing\n", "ends within its header"),
        ("a.ply", "ply\nformat ascii 1.0\n", "ends within its header"),
        (
            "a.obj",
            "v 0 0 0\nv 2 0 0\nv 2 2 0\nv 0 2 0\nv 1 1 0\nf 1 2 3\nf 1 5 4\nf 5 3 4",
            "not conforming",
        ),
    ],
)
def test_a_broken_file_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=message):
        read_mesh(tmp_path / name)


def test_unmerged_vertices_are_announced(tmp_path, caplog):
    (tmp_path / "a.obj").write_text(
        "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 4 5 6"
    )
    refine_file(tmp_path / "a.obj", 20, tmp_path / "out.vtu", **HEURISTIC)
    assert "vertices that coincide" in caplog.text


def test_point_and_cell_data_are_handed_down(tmp_path):
    points = np.column_stack([L_SHAPE.points, 0 * L_SHAPE.points[:, 0]])
    data = {
        "point_data": {"height": points[:, 1], "count": 300 + np.arange(len(points))},
        "cell_data": {"area": [L_SHAPE.areas]},
    }
    meshio.write(
        tmp_path / "in.vtu", meshio.Mesh(points, [("triangle", L_SHAPE.triangles)], **data)
    )
    out = read_mesh(refine_file(tmp_path / "in.vtu", 300, tmp_path / "out.vtu", **HEURISTIC).out)
    np.testing.assert_array_equal(out.original.point_data["height"], out.mesh.points[:, 1])
    assert out.original.point_data["count"].min() == 300
    assert (out.mesh.areas / out.original.cell_data["area"][0]).sum() == pytest.approx(len(L_SHAPE))


FLIPPED = np.where(
    np.arange(len(L_SHAPE))[:, None] % 2, L_SHAPE.triangles[:, ::-1], L_SHAPE.triangles
)
ORDINARY = {
    "unused vertex": {
        "points": np.vstack([L_SHAPE.points, [[9, 9]]]),
        "more": [("vertex", [[len(L_SHAPE.points)], [0]])],
    },
    "constant z": {"points": np.column_stack([L_SHAPE.points, 5 + 0 * L_SHAPE.points[:, 0]])},
    "mixed orientation": {"triangles": FLIPPED},
    "repeated cell": {"more": [("triangle", L_SHAPE.triangles[:2])]},
    "tiny": {"points": L_SHAPE.points * 2.0**-30},
    "huge and far": {"points": L_SHAPE.points * 1024 + 2.0**30},
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_untidy_mesh_is_refined_like_a_clean_one(tmp_path, name):
    clean = refine_file(save(tmp_path / "clean.msh"), 600, tmp_path / "a.msh", **HEURISTIC)
    untidy = refine_file(
        save(tmp_path / "untidy.msh", **ORDINARY[name]), 600, tmp_path / "b.msh", **HEURISTIC
    )
    assert untidy.elements_before == clean.elements_before
    assert untidy.estimate_ratio == pytest.approx(clean.estimate_ratio, rel=0.03)
    assert 480 <= len(read_mesh(untidy.out).mesh) <= 600


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 8, 13, 50])
def test_tiny_budgets_are_met(tmp_path, budget):
    meshio.write_points_cells(
        tmp_path / "one.vtu",
        np.array([[0, 0, 0], [3, 0, 0], [1, 2.0, 0]]),
        [("triangle", [[0, 1, 2]])],
    )
    assert (
        0.8 * budget
        <= refine_file(tmp_path / "one.vtu", budget, tmp_path / "out.vtu").elements
        <= budget
    )


PROBLEMS = {
    "laplace": "pde = 'laplace'\n[dirichlet]\nleft = 1\n[neumann]\nbottom = -2.5",
    "sources": "[[sources]]\ncentre = [0.5, 1.5]\nwidth = 0.01",
    "nothing to solve": "load = 0",
    "heat": "pde = 'heat'\ndiffusivity = 0.01\nduration = 1\ntime_steps = 3",
    "elasticity": "pde = 'elasticity'\nload = [0, -1]\nyoung = 2e11\n[dirichlet]\nleft = [0, 0]",
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_command_solves_each_kind_of_problem(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    Path("p.toml").write_bytes(b"\xef\xbb\xbf" + PROBLEMS[name].replace("\n", "\r\n").encode())
    command = "afem refine in.msh --elements 1e3 --out out.msh --problem p.toml --json"
    save(Path("in.msh"))
    assert main(command.split() + ["--plot", "out.png"] * (name == "heat")) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert 800 <= result["elements"] <= 1000
    assert ("residual estimator decides" in err) == (result["policy"] == "residual-dorfler")
    assert (
        result["estimate_ratio"] is None
        if name == "nothing to solve"
        else result["estimate_ratio"] < 1
    )
    assert Path("out.png").exists() == (name == "heat")


def test_boundary_values_land_on_their_boundaries(tmp_path):
    (tmp_path / "p.toml").write_text(
        'pde = "laplace"\n[dirichlet]\nleft = 2\n"*" = 7\n[neumann]\nbottom = 0'
    )
    problem = read_problem(tmp_path / "p.toml", read_mesh(save(tmp_path / "in.msh")))
    (x, y), u = problem.mesh.points.T, problem.solve(problem.mesh)[:, 0]
    assert (set(u[(x == 0) & (y < 2)]), set(u[x == 2])) == ({2}, {7})
    assert all(2 < value < 7 for value in u[(y == 0) & (x > 0) & (x < 2)])


COUNT = len(L_SHAPE.points)
WITH_ISLAND = {
    "points": np.vstack([L_SHAPE.points, [[5, 5], [6, 5], [5, 6]]]),
    "more": [("triangle", [[COUNT, COUNT + 1, COUNT + 2]])],
}


@pytest.mark.parametrize(
    ("mesh", "problem", "options", "message"),
    [
        ({"more": [("quad", [[0, 1, 2, 3]])]}, "", "", "has quad cells"),
        ({"more": [("triangle6", [[0, 1, 2, 3, 4, 5]])]}, "", "", "has triangle6 cells"),
        ({"more": [("tetra", [[0, 1, 2, 3]])]}, "", "", "has tetra cells"),
        ({"more": [("triangle", [[0, 1, 1]])]}, "", "", "zero area"),
        (
            {
                "more": [("triangle", [[*L_SHAPE.edges[~L_SHAPE.on_boundary][0], COUNT]])],
                "points": WITH_ISLAND["points"] + 0.0,
            },
            "",
            "",
            "overlap",
        ),
        ({"points": np.column_stack([L_SHAPE.points, L_SHAPE.points[:, 0]])}, "", "", "not flat"),
        ({}, "[dirichlet]\ntop = 0", "", "no boundary 'top'. It has: bottom, left"),
        ({}, "[neumann]\nleft = 1", "", "singular"),
        (WITH_ISLAND, "[dirichlet]\nleft = 1", "", "singular"),
        ({}, "[dirichlet]\nleft = 1\n[neumann]\nleft = 1", "", "share edges"),
        ({}, "[dirichlet]\nleft = 'sin(x)'", "", "must be a number"),
        ({}, "load = '1 + x'", "", "'load' must be a finite number"),
        ({}, "pde = 'stokes'", "", "'pde' must be one of"),
        ({}, "pde = 'laplace'\nload = 1", "", "no setting 'load'"),
        ({}, "[[sources]]\ncentre = [0, 0]\nwidth = 0", "", "'width' must be > 0"),
        ({}, "[[sources]]\ncentre = [0, 0]\nwidth = 1e-5", "", "would be missed"),
        ({}, "", "--elements 5", "more than the budget of 5"),
        ({}, "", "--elements 1000001", "above the limit"),
        ({}, "", "--elements 99.5", "whole number"),
        ({}, "", "--out in.msh", "already exists"),
        ({}, "", "--out out.mhs", "Did you mean '.msh'"),
        ({}, "", "--out nowhere/out.msh", "no folder"),
        ({}, "", "--plot out.txt", "must end in"),
        ({}, "", "--policy oracle", "is a heuristic"),
        (b"$MeshFormat\nnonsense", "", "", "can't be read as a mesh"),
        (b"", "", "", "can't be read as a mesh"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(
    tmp_path, monkeypatch, capsys, mesh, problem, options, message
):
    monkeypatch.chdir(tmp_path)
    Path("in.msh").write_bytes(mesh) if isinstance(mesh, bytes) else save("in.msh", **mesh)
    Path("p.toml").write_text(problem)
    given = {"--elements": "100", "--out": "out.msh", "--problem": "p.toml"}
    given |= dict([options.split()]) if options else {}
    capsys.readouterr()
    assert (
        main(["afem", "refine", "in.msh", *(part for pair in given.items() for part in pair)]) == 2
    )
    out, err = capsys.readouterr()
    assert (out, message in err) == ("", True), err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.msh", "p.toml"]


@pytest.mark.skipif("MARL_TEST_DATA" not in os.environ, reason="needs the public meshes")
@pytest.mark.parametrize("name", ["annulus", "square", "cylinder_stokes", "oriented_squares"])
def test_public_meshes(tmp_path, name):
    source = Path(os.environ["MARL_TEST_DATA"], "meshes", f"{name}.msh")
    result = refine_file(source, 3000, tmp_path / "out.msh")
    assert 2400 <= result.elements <= 3000
    assert result.estimate_ratio < 0.15
    assert measures(result.out) == pytest.approx(measures(source))
    before, after = (skfem.MeshTri.load(path) for path in (source, result.out))
    for boundary in read_mesh(source).boundaries:
        if not np.isin(before.boundaries[boundary], before.boundary_facets()).all():
            continue  # scikit-fem finds no inner interfaces in Gmsh 2.2
        lengths = [
            np.hypot(*np.diff(m.p[:, m.facets[:, m.boundaries[boundary]]], axis=1)).sum()
            for m in (before, after)
        ]
        assert lengths[0] == pytest.approx(lengths[1])
