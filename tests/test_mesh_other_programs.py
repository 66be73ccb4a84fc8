"""Files as other programs write and read them: Gmsh, scikit-fem, Abaqus's format and CalculiX."""

import shutil
import subprocess
from contextlib import contextmanager

import afem_parts as parts
import gmsh
import meshio
import numpy as np
import pytest
import skfem
from afem_parts import at, loaded, meshed
from afem_samples import MESHES, measures, refined

from marl_core import UsageError
from marl_env_afem.io.reading import read_mesh

SINCE_GMSH_5 = pytest.mark.skipif(gmsh.GMSH_API_VERSION_MAJOR < 5, reason="it needs Gmsh 5")
VERSIONS = [2.2, 4.1, pytest.param(4.2, marks=SINCE_GMSH_5)]


@contextmanager
def opened(path):
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.open(str(path))
        yield
    finally:
        gmsh.finalize()


def groups_in_gmsh(path):
    """Each group's length, area or volume, by its dimension, number and name."""
    found = {}
    with opened(path):
        for dimension, number in gmsh.model.getPhysicalGroups():
            entities = gmsh.model.getEntitiesForPhysicalGroup(dimension, number)
            tags = np.concatenate(
                [gmsh.model.mesh.getElements(dimension, e)[1][0] for e in entities]
            )
            sizes = gmsh.model.mesh.getElementQualities(tags, "volume") if dimension else tags > 0
            found[dimension, number, gmsh.model.getPhysicalName(dimension, number)] = sizes.sum()
    return found


@pytest.mark.parametrize(
    "name",
    [
        "two_materials_overlapping.msh",
        "overlap_numbered41.msh",
        "overlap_numbered22.msh",
        "same_name.msh",
        "channel_saveall.msh",
        "bracket.msh",
    ],
)
def test_gmsh_and_scikit_fem_read_each_element_once_with_the_inputs_groups(tmp_path, name):
    result = refined(tmp_path, name, 2_000, out="out.msh", geometry="straight")
    twin = MESHES / name.replace("22", "41")  # Gmsh counts the repeated elements of 2.2 twice
    assert groups_in_gmsh(result.out) == pytest.approx(groups_in_gmsh(twin))
    with opened(result.out):
        cells = gmsh.model.mesh.getElements(gmsh.model.getDimension())[1][0]
        assert (len(cells), len(gmsh.view.getTags())) == (result.elements, 2)
    assert skfem.Mesh.load(result.out).nelements == result.elements


def test_an_abaqus_files_boundaries_stay_apart_in_gmsh(tmp_path):
    result = refined(tmp_path, "channel.inp", 2_000, out="out.msh", geometry="straight")
    found, wanted = (
        {key[2]: size for key, size in groups_in_gmsh(path).items()}
        for path in (result.out, MESHES / "channel.msh")
    )
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("binary", [0, 1])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("shape", [parts.quarter_ring, parts.hollow_octant])
def test_each_of_gmshs_formats_gives_the_same_part(tmp_path, shape, version, binary, order):
    options = {"Mesh.MshFileVersion": version, "Mesh.Binary": binary, "Mesh.ElementOrder": order}
    sides = {"a": at(0, 0), "b": lambda points: at(0, 0)(points) or at(1, 0)(points)}
    plain = measures(meshed(tmp_path / "plain.msh", shape, 0.5, sides))
    assert measures(meshed(tmp_path / "other.msh", shape, 0.5, sides, options=options)) == (
        pytest.approx(plain)
    )
    assert plain["b"] == pytest.approx(2 * plain["a"], rel=0.01)


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("binary", [0, 1])
def test_views_and_embedded_entities_are_read_in_each_format(tmp_path, version, binary):
    (tmp_path / "cube.geo").write_text("""SetFactory("OpenCASCADE");
        Box(1) = {0, 0, 0, 1, 1, 1};
        Point(20) = {0.5, 0.5, 0}; Point{20} In Surface{5};
        Rectangle(20) = {0.2, 0.2, 0.7, 0.3, 0.3}; Surface{20} In Volume{1};
        Physical Volume("part") = {1}; Physical Surface("crack") = {20};
        Mesh.MeshSizeMax = 0.4;""")
    path = tmp_path / "cube.msh"
    with opened(tmp_path / "cube.geo"):
        gmsh.model.mesh.generate(3)
        gmsh.option.setNumber("Mesh.MshFileVersion", version)
        gmsh.option.setNumber("Mesh.Binary", binary)
        nodes, places, _ = gmsh.model.mesh.getNodes()
        cells = gmsh.model.mesh.getElementsByType(4)[0]
        heights = gmsh.model.mesh.getBarycenters(4, -1, False, True)[2::3]
        for kind, labels, values in (("NodeData", nodes, places), ("ElementData", cells, heights)):
            view = gmsh.view.add(kind)
            gmsh.view.addHomogeneousModelData(view, 0, "", kind, labels, values)
            gmsh.view.write(view, str(path), append=path.exists())
            gmsh.option.setNumber("PostProcessing.SaveMesh", 0)
    read = read_mesh(path)
    points = read.content.points
    assert read.content.point_data["NodeData"] == pytest.approx(points)
    assert read.content.cell_data["ElementData"][3] == pytest.approx(
        points[read.mesh.cells, 2].mean(axis=1)
    )
    assert measures(path) == pytest.approx({"part": 1, "crack": 0.09, "*": 6.09})


@pytest.mark.parametrize("version", ["4", "4.3", "5.0"])
def test_an_unknown_version_of_gmshs_format_is_named(tmp_path, version):
    path = tmp_path / "other.msh"
    path.write_text((MESHES / "overlap_numbered41.msh").read_text().replace("4.1", version, 1))
    with pytest.raises(UsageError, match=f"format {version}.*MshFileVersion = 4.1"):
        read_mesh(path)


def test_overlapping_and_like_named_groups_take_conditions(tmp_path):
    rim, wall = ((MESHES / name).read_text() for name in ("rim.toml", "wall.toml"))
    peak = refined(tmp_path, "overlap_numbered41.msh", 2_000, rim).peak
    assert peak.value == pytest.approx(0.0737, rel=0.01)
    peak = refined(tmp_path, "same_name.msh", 2_000, wall, "wall.vtu").peak
    assert (peak.value, peak.place[0]) == pytest.approx((0.5, 1), rel=0.01)


def test_a_missing_physical_surface_is_named():
    with pytest.raises(UsageError, match="Physical Surface"):
        read_mesh(MESHES / "channel_nosurf.msh")


@pytest.mark.parametrize(
    ("name", "area"),
    [
        ("two_parts.inp", 2),
        ("type_CPE3.inp", 1),
        ("two_node_blocks.inp", 1),
        ("reference_point.inp", 1),
        ("square.xdmf", 1),
    ],
)
def test_nothing_of_a_mesh_vanishes(tmp_path, name, area):
    result = refined(tmp_path, name, 100, out="out.xdmf")
    assert (result.elements_before, loaded(result.out)[0].dx.sum()) == pytest.approx(
        (2 * area, area)
    )


@pytest.mark.parametrize("suffix", [".inp", ".msh", ".vtu", ".xdmf"])
@pytest.mark.parametrize(
    ("name", "group", "holds"),
    [
        ("elset_second_block.inp", "steel", lambda x, y: x >= 1),
        ("elset_of.inp", "both", lambda x, y: x >= 0),
        ("nset_of.inp", "ends", lambda x, y: x % 2 == 0),
        ("node_nset.inp", "every", lambda x, y: x >= 0),
        ("surf.inp", "top", lambda x, y: y == 1),
    ],
)
def test_abaqus_sets_are_whole(tmp_path, name, group, holds, suffix):
    file = read_mesh(refined(tmp_path, name, 100, out=f"out{suffix}").out)
    members = {key: file.mesh.cells[cells] for key, cells in file.regions.items()}
    members |= {key: file.mesh.facets[facets] for key, facets in file.boundaries.items()}
    expected = np.flatnonzero(holds(*file.mesh.points.T))
    assert np.unique((file.nodes | members)[group]).tolist() == expected.tolist()


DECK = """*INCLUDE, INPUT=out.inp
*MATERIAL, NAME=M
*ELASTIC
1000., 0.3
*SOLID SECTION, ELSET=part, MATERIAL=M
*BOUNDARY
base, 1, {d}
*STEP
*STATIC
*DSLOAD
bore, P, 2.
*NODE PRINT, NSET=Nall
U
*END STEP
"""


@pytest.mark.skipif(not shutil.which("ccx"), reason="needs CalculiX")
@pytest.mark.parametrize(("shape", "d"), [(parts.quarter_ring, 2), (parts.hollow_octant, 3)])
def test_calculix_finds_our_displacements_by_our_names(tmp_path, shape, d):
    coarse = meshed(tmp_path / "in.msh", shape, 0.5, {"base": at(1, 0), "bore": parts.at_radius(1)})
    problem = f'pde = "elasticity"\nyoung = 1000\npressure.bore = 2\ndirichlet.base = {[0] * d}'
    for out in ("out.inp", "out.vtu"):
        refined(tmp_path, coarse, 3_000, problem, out)
    (tmp_path / "job.inp").write_text(DECK.format(d=d))
    subprocess.run(["ccx", "job"], cwd=tmp_path, check=True, capture_output=True)
    ours = meshio.read(tmp_path / "out.vtu").point_data["solution"]
    theirs = np.loadtxt(tmp_path / "job.dat", skiprows=3)[:, 1:]
    np.testing.assert_allclose(theirs, ours, atol=1e-4 * np.abs(ours).max())


def test_a_name_that_is_another_groups_number_stays_apart(tmp_path):
    sides = {"left": at(0, 0), "1": at(0, 2)}
    coarse = meshed(tmp_path / "in.msh", lambda occ: occ.addRectangle(0, 0, 0, 2, 1), 0.5, sides)
    again = refined(tmp_path, refined(tmp_path, coarse, 100).out, 200, out="again.msh").out
    assert groups_in_gmsh(again) == pytest.approx(groups_in_gmsh(coarse))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_decks_names_survive_its_encoding(tmp_path, encoding):
    text = (MESHES / "surf.inp").read_text().replace("name=top", "name=Fläche")
    (tmp_path / "in.inp").write_text(text, encoding=encoding)
    assert "Fläche" in read_mesh(tmp_path / "in.inp").boundaries


def test_an_axisymmetric_deck_is_refused(tmp_path):
    (tmp_path / "in.inp").write_text((MESHES / "surf.inp").read_text().replace("CPS3", "CAX3"))
    with pytest.raises(UsageError, match="CAX3"):
        read_mesh(tmp_path / "in.inp")
