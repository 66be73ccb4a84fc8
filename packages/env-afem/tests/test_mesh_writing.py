import meshio
import numpy as np
import pytest
import skfem
from afem_samples import L_SHAPE, measures, save

from marl_env_afem import refine_file
from marl_env_afem.io.reading import read_mesh


@pytest.mark.parametrize("suffix", [".msh", ".vtu", ".vtk"])
def test_tags_are_kept(tmp_path, suffix, caplog):
    source, out, again = (
        save(tmp_path / "in.msh"),
        tmp_path / f"out{suffix}",
        tmp_path / "again.msh",
    )
    assert 400 <= refine_file(source, 500, out).elements <= 500
    refine_file(out, 900, again)
    expected = measures(source)
    for path in (out, again):
        assert {name: measures(path)[name] for name in expected} == pytest.approx(expected)
        loaded = skfem.MeshTri.load(path)
        assert not loaded.p[0, loaded.facets[:, loaded.boundaries["left"]]].any()
    assert not caplog.messages


@pytest.mark.parametrize("suffix", [".obj", ".off", ".ply", ".stl", ".mesh", ".inp"])
def test_other_formats_keep_the_mesh_and_name_any_tags_lost(tmp_path, suffix):
    result = refine_file(save(tmp_path / "in.msh"), 100, tmp_path / f"out{suffix}")
    file = read_mesh(result.out)
    assert (len(file.mesh), file.mesh.volumes.sum()) == (result.elements, pytest.approx(3))
    assert ("left" in file.boundaries) != ("'left'" in str(result.dropped) and suffix != ".inp")


def test_overlapping_sets_become_gmsh_groups(tmp_path, caplog):
    cells = [("triangle", L_SHAPE.triangles), ("line", L_SHAPE.facets)]
    none = np.zeros(0, int)
    sets = {"a": [np.arange(4), none], "b": [np.arange(2, 6), none], "c": [none, np.arange(3)]}
    meshio.write(tmp_path / "in.inp", meshio.Mesh(L_SHAPE.points, cells, cell_sets=sets))
    result = refine_file(tmp_path / "in.inp", 200, tmp_path / "out.msh")
    found = measures(result.out)
    assert found.pop("other triangles") == pytest.approx(L_SHAPE.volumes[6:].sum())
    assert found == pytest.approx(measures(tmp_path / "in.inp"))
    assert found.keys() == {"a", "b", "c", "*"}
    assert not caplog.messages


def test_a_cell_in_two_gmsh_groups_is_written_once_elsewhere(tmp_path):
    source = save(tmp_path / "in.msh", more=[("triangle", L_SHAPE.triangles)])
    result = refine_file(source, 200, tmp_path / "out.vtu")
    assert len(meshio.read(result.out).cells_dict["triangle"]) == result.elements


def test_numbered_tags_keep_their_numbers(tmp_path, caplog):
    cells = [
        ("triangle", L_SHAPE.triangles),
        ("line", L_SHAPE.facets),
        ("tetra", np.zeros((0, 4), int)),
    ]
    refs = {
        "medit:ref": [
            np.full(len(L_SHAPE), 7),
            np.where(L_SHAPE.facet_tags, 10, 20),
            np.zeros(0, int),
        ]
    }
    meshio.write(tmp_path / "in.mesh", meshio.Mesh(L_SHAPE.points, cells, cell_data=refs))
    for name, key in {"out.msh": "gmsh:physical", "out.mesh": "medit:ref"}.items():
        out = refine_file(tmp_path / "in.mesh", 100, tmp_path / name).out
        assert set(np.concatenate(meshio.read(out).cell_data[key])) == {7, 10, 20}
    assert not caplog.messages
