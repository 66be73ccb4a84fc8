import itertools

import afem_parts as parts
import numpy as np
import pytest
import skfem
from afem_parts import at, loaded, meshed
from afem_samples import MESHES, refined

from marl_env_afem.io.reading import read_mesh


def boundary_points(result):
    mesh = loaded(result.out)[0].mesh
    return mesh.p[:, mesh.boundary_nodes()].T


def assert_not_inverted(result):
    """Inverted cells would overlap others, and so have more volume than the boundary encloses."""
    mesh = read_mesh(result.out).mesh
    outer = mesh.on_boundary[mesh.facet_faces]
    enclosed = (mesh.points[mesh.facets[:, 0]] * mesh.facet_normals)[outer].sum() / mesh.dimension
    assert mesh.volumes.sum() == pytest.approx(enclosed, rel=1e-10)


@pytest.mark.parametrize("suffix", [".msh", ".stl"])
def test_arcs_are_rebuilt_and_straight_sides_stay_straight(tmp_path, suffix):
    options = {"Mesh.SaveAll": 1}  # an STL file says nothing of the curves
    coarse = meshed(tmp_path / f"in{suffix}", parts.quarter_ring, 0.3, {}, options=options)
    result = refined(tmp_path, coarse, 3_000)
    points = boundary_points(result)
    curved = points[(np.abs(points) > 1e-12).all(axis=1)]
    np.testing.assert_allclose(np.abs(np.linalg.norm(curved, axis=1) - 1.5), 0.5, atol=1e-6)
    assert len(result.curved) == 2
    assert_not_inverted(result)


@pytest.mark.parametrize("order", [1, 2])
def test_an_ellipse_is_followed_more_closely_than_by_its_polygon(tmp_path, order):
    def gap(geometry):
        points = boundary_points(
            refined(tmp_path, coarse, 3_000, out=f"{geometry}.vtu", geometry=geometry)
        )
        return np.abs(np.linalg.norm(points / [2, 1], axis=1) - 1).max()

    options = {"Mesh.ElementOrder": order}
    coarse = meshed(
        tmp_path / "in.msh", lambda occ: occ.addDisk(0, 0, 0, 2, 1), 0.3, {}, options=options
    )
    assert gap("curved") < gap("straight") / 5


@pytest.mark.parametrize("order", [1, 2])
def test_spheres_are_rebuilt_and_planes_stay_flat(tmp_path, order):
    options = {"Mesh.ElementOrder": order}
    coarse = meshed(tmp_path / "in.msh", parts.hollow_octant, 0.5, {}, options=options)
    result = refined(tmp_path, coarse, 10_000)
    points = boundary_points(result)
    curved = points[(np.abs(points) > 1e-12).all(axis=1)]
    np.testing.assert_allclose(np.abs(np.linalg.norm(curved, axis=1) - 1.5), 0.5, atol=1e-3)
    assert_not_inverted(result)


def test_an_ellipsoid_is_followed_more_closely_than_by_its_facets(tmp_path):
    def gap(geometry):
        result = refined(tmp_path, coarse, 15_000, out=f"{geometry}.vtu", geometry=geometry)
        assert_not_inverted(result)
        return np.abs(np.linalg.norm(boundary_points(result) / [2, 1.5, 1], axis=1) - 1).mean()

    def ellipsoid(occ):
        occ.dilate([(3, occ.addSphere(0, 0, 0, 1))], 0, 0, 0, 2, 1.5, 1)

    coarse = meshed(tmp_path / "in.msh", ellipsoid, 0.5, {})
    assert gap("curved") < gap("straight") / 4


def polygon(sides):
    def build(occ):
        angles = np.arange(sides) * 2 * np.pi / sides
        ends = [occ.addPoint(np.cos(angle), np.sin(angle), 0) for angle in angles]
        lines = [occ.addLine(ends[k - 1], ends[k]) for k in range(sides)]
        occ.addPlaneSurface([occ.addCurveLoop(lines)])

    return build


@pytest.mark.parametrize("sides", [6, 24])
def test_the_ends_of_gmshs_lines_stay_corners(tmp_path, sides):
    result = refined(tmp_path, meshed(tmp_path / "in.msh", polygon(sides), 2.0, {}), 1_000)
    assert result.curved == []
    assert loaded(result.out)[0].dx.sum() == pytest.approx(sides / 2 * np.sin(2 * np.pi / sides))


@pytest.mark.parametrize(
    "mesh", [MESHES / "bracket.msh", parts.fichera(), skfem.MeshTri.init_lshaped()]
)
def test_sharp_turns_stay_corners(tmp_path, mesh):
    result = refined(tmp_path, mesh, 3_000)
    assert result.curved == []
    assert loaded(result.out)[0].dx.sum() == pytest.approx(read_mesh(mesh).mesh.volumes.sum())


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("arcs", [1, 4])
def test_the_stress_at_an_elliptical_hole_settles_at_inglis_value(tmp_path, order, arcs):
    def plate(occ):
        turns = np.linspace(0, 2 * np.pi, arcs + 1)
        rim = [occ.addEllipse(0, 0, 0, 2, 1, -1, a, b) for a, b in itertools.pairwise(turns)]
        hole = occ.addPlaneSurface([occ.addCurveLoop(rim)])
        occ.cut([(2, occ.addRectangle(-40, -40, 0, 80, 80))], [(2, hole)])

    sides = {"low": at(1, -40), "left": at(0, -40), "top": at(1, 40)}
    options = {"Mesh.ElementOrder": order, "Mesh.MeshSizeExtendFromBoundary": 0}
    coarse = meshed(tmp_path / "in.msh", plate, (0.1, 1.5), sides, options=options)
    problem = """pde = "elasticity"
    plane = "stress"
    dirichlet = { low = ["free", 0], left = [0, "free"] }
    neumann.top = [0, 1]"""
    assert refined(tmp_path, coarse, 40_000, problem).peak.value == pytest.approx(5, rel=0.05)


@pytest.mark.parametrize(("order", "size"), [(1, 0.25), (2, 0.5)])
def test_an_ellipse_meets_its_planes_of_symmetry_at_right_angles(tmp_path, order, size):
    def plate(occ):
        occ.cut([(2, occ.addRectangle(0, 0, 0, 40, 40))], [(2, occ.addDisk(0, 0, 0, 2, 1))])

    sides = {"low": at(1, 0), "left": at(0, 0), "top": at(1, 40)}
    coarse = meshed(
        tmp_path / "in.msh", plate, (size, 1.0), sides, options={"Mesh.ElementOrder": order}
    )
    problem = """pde = "elasticity"
    plane = "stress"
    dirichlet = { low = ["free", 0], left = [0, "free"] }
    neumann.top = [0, 1]"""
    peak = refined(tmp_path, coarse, 30_000, problem).peak
    assert (peak.value, peak.shape_is_guessed) == (pytest.approx(5, rel=0.06), True)


def test_a_fillet_round_a_shaft_is_a_torus(tmp_path):
    def shaft(occ):
        steps = [
            (3, occ.addCylinder(0, 0, 0, length, 0, 0, r)) for length, r in ((20, 20), (60, 10))
        ]
        (solid,), _ = occ.fuse(steps[:1], steps[1:])
        occ.synchronize()
        edges = occ.getEntitiesInBoundingBox(19, -11, -11, 21, 11, 11, 1)
        occ.intersect(
            occ.fillet([solid[1]], [edges[0][1]], [3]), [(3, occ.addBox(0, 0, 0, 60, 30, 30))]
        )

    sides = {"x": at(0, 0), "y": at(1, 0), "z": at(2, 0), "end": at(0, 60)}
    problem = """pde = "elasticity"
    dirichlet = { x = [0, "free", "free"], y = ["free", 0, "free"], z = ["free", "free", 0] }
    neumann.end = [1, 0, 0]"""
    result = refined(tmp_path, meshed(tmp_path / "in.msh", shaft, 4.0, sides), 30_000, problem)
    assert "a torus of radii 13 and 3" in [piece.shape for piece in result.curved]
    assert result.peak.value == pytest.approx(1.743, rel=0.06)  # an axisymmetric, quadratic solve


@pytest.mark.parametrize("edges", [2, 3, 6])
def test_a_coarse_fillet_is_found_from_its_vertices_alone(tmp_path, edges):
    angles = np.linspace(0, np.pi / 2, edges + 1)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = np.vstack([arc, [[-3, 1], [-3, -3], [1, -3]]])
    cells = [[k, (k + 1) % len(outline), len(outline)] for k in range(len(outline))]
    result = refined(
        tmp_path, skfem.MeshTri(np.vstack([outline, [-1, -1]]).T, np.transpose(cells)), 3_000
    )
    assert [piece.shape for piece in result.curved] == ["a circular arc of radius 1"]
    assert loaded(result.out)[0].dx.sum() == pytest.approx(15 + np.pi / 4, rel=1e-4)


def test_an_octagon_without_curves_stays_one(tmp_path):
    coarse = meshed(tmp_path / "in.stl", polygon(8), 2.0, {}, options={"Mesh.SaveAll": 1})
    assert refined(tmp_path, coarse, 1_000).curved == []
