"""What `refine` writes, judged by exact solutions and by plain scikit-fem."""

import afem_parts as parts
import meshio
import numpy as np
import pytest
import skfem
from afem_estimates import CASES, ENERGIES, SYMMETRY, errors
from afem_parts import at, at_radius, loaded, meshed, poisson_energy, pulled_stresses
from afem_samples import MESHES, refined

PLATE = (MESHES / "plate_hole.toml").read_text()
ROLLERS = 'pde = "elasticity"\n[dirichlet]\nsymx = [0, "free"]\nsymy = ["free", 0]\n'


@pytest.mark.parametrize("elements", [2_000, 5_000, 15_000, 60_000])
def test_the_stress_at_a_hole_settles(tmp_path, elements):
    result = refined(tmp_path, "plate_hole.msh", elements, PLATE, "out.msh")
    mesh = skfem.MeshTri.load(result.out)
    stress = pulled_stresses(mesh, {"left": [0, 1]}, "right", 0)[0, 0]
    peak = stress[np.linalg.norm(mesh.p[:, mesh.t].mean(axis=1), axis=0) < 30].max()
    assert 3.0 <= peak <= 3.25
    assert result.lower_peaks[-1:] or not result.peak.singular
    reported = [result.peak, *result.lower_peaks][-1]
    assert reported.max_principal == pytest.approx(100 * peak, rel=0.01)
    assert np.abs(reported.place) == pytest.approx([0, 10], abs=1.5)


@pytest.mark.parametrize("name", ["quarter_plate.msh", "quarter_plate_order2.msh"])
def test_rollers_give_kirschs_concentration(tmp_path, name):
    problem = f'plane = "stress"\n{ROLLERS}[neumann]\nright = [1, 0]'
    result = refined(tmp_path, name, 8_000, problem)
    assert result.peak.value == pytest.approx(3.0, abs=0.06)
    assert not meshio.read(result.out).cell_data["stress_zz"][0].any()


def test_a_polygons_corners_are_called_singular(tmp_path):
    problem = f"{ROLLERS}[neumann]\nright = [1, 0]"
    peak = refined(tmp_path, "quarter_plate.msh", 8_000, problem, geometry="straight").peak
    assert (peak.singular, peak.value) == (True, None)


@pytest.mark.parametrize("elements", [8_000, pytest.param(30_000, marks=pytest.mark.slow)])
def test_the_stress_at_a_spherical_cavity_settles(tmp_path, elements):
    sides = SYMMETRY | {"symz": at(2, 0), "top": at(2, 10)}
    coarse = meshed(tmp_path / "in.msh", parts.cavity_octant, (0.1, 4.0), sides)
    problem = CASES["thick sphere"].problem.replace(
        "[pressure]\nbore = 1", "[neumann]\ntop = [0, 0, 1]"
    )
    result = refined(tmp_path, coarse, elements, problem, "out.msh")
    held = {"symx": [0], "symy": [1], "symz": [2]}
    peak = pulled_stresses(skfem.MeshTet.load(result.out), held, "top", 2)[2, 2].max()
    assert peak == pytest.approx(2.05, rel=0.15)
    assert result.peak.max_principal == pytest.approx(peak, rel=0.02)


@pytest.mark.parametrize("name", CASES)
def test_the_estimate_is_near_the_true_error(name):
    estimated, true = errors(CASES[name], CASES[name].sizes[1])
    assert 0.7 <= estimated / true <= 1.5
    assert true < 0.2


def test_a_linear_solution_leaves_the_mesh_alone(tmp_path):
    problem = (MESHES / "two_materials.toml").read_text()
    result = refined(tmp_path, "two_materials.msh", 5_000, problem)
    assert (result.exact, result.elements, result.estimated_error) == (True, 222, 0)


def test_two_materials_and_convection_are_resistances_in_series(tmp_path):
    problem = """pde = "laplace"
    regions = { copper.conductivity = 400, epoxy.conductivity = 0.25 }
    dirichlet.hot = 100
    convection.cold = { coefficient = 0.01, ambient = 20 }"""
    coarse = skfem.MeshTri().refined(2).scaled((80, 10))
    coarse = coarse.with_subdomains({"copper": lambda x: x[0] < 60, "epoxy": lambda x: x[0] > 60})
    coarse = coarse.with_boundaries({"hot": lambda x: x[0] == 0, "cold": lambda x: x[0] == 80})
    result = refined(tmp_path, coarse, problem=problem, tolerance=0.01)
    basis, u = loaded(result.out)
    x = basis.mesh.p[0]
    resistance = x.clip(max=60) / 400 + (x - 60).clip(min=0) / 0.25
    np.testing.assert_allclose(u, 100 - 80 * resistance / (resistance.max() + 1 / 0.01))
    assert result.exact


def test_a_thick_cylinder_has_lames_hoop_stress(tmp_path):
    sides = SYMMETRY | {"bore": at_radius(1)}
    coarse = meshed(tmp_path / "in.msh", parts.quarter_ring, 0.4, sides)
    result = refined(tmp_path, coarse, problem=f"{ROLLERS}[pressure]\nbore = 3", tolerance=0.01)
    assert result.peak.max_principal == pytest.approx(5, rel=0.015)


def test_a_parabolic_inlet_gives_poiseuille_flow(tmp_path):
    ends = {"in": at(0, 0), "out": at(0, 5)}
    coarse = meshed(tmp_path / "in.msh", lambda occ: occ.addRectangle(0, 0, 0, 5, 2), 0.7, ends)
    problem = "viscosity = 0.1\n" + CASES["Stokes flow round a corner"].problem
    result = refined(tmp_path, coarse, 1_000, problem)
    file = meshio.read(result.out)
    x, y, zero = file.points.T
    np.testing.assert_allclose(file.point_data["solution"].T, [y * (2 - y), zero, zero], atol=1e-9)
    np.testing.assert_allclose(file.point_data["pressure"], 0.2 * (5 - x), atol=1e-9)
    assert result.exact


def test_heat_decays_at_the_rate_of_its_slowest_mode_and_has_no_source(tmp_path):
    problem = """pde = "heat"
    conductivity = 3
    capacity = 6
    initial = 1
    duration = 0.4
    time_steps = 400"""
    peak = refined(tmp_path, skfem.MeshTri().refined(2), 2_000, problem).peak
    assert peak.value == pytest.approx(16 / np.pi**2 * np.exp(-(np.pi**2) * 0.4), rel=0.025)


def test_a_cube_less_an_octant_needs_far_fewer_elements_than_uniform_refinement(tmp_path):
    uniform = parts.fichera().refined(4)
    result = refined(tmp_path, parts.fichera(), int(0.4 * uniform.nelements))
    assert poisson_energy(loaded(result.out)[0].mesh) >= poisson_energy(uniform)


def test_a_structured_l_shape_is_refined_well(tmp_path):
    coarse = skfem.MeshTri.init_lshaped().refined()
    adapted = loaded(refined(tmp_path, coarse, 3_000).out)[0].mesh
    meshes = adapted, coarse.refined(3), coarse.refined(4)
    sizes, gaps = np.log([(m.nelements, ENERGIES["L"] - poisson_energy(m)) for m in meshes]).T
    assert np.exp(gaps[0] - np.interp(sizes[0], sizes[1:], gaps[1:])) < 0.6


def test_an_almost_incompressible_cylinder_has_no_checkerboard(tmp_path):
    sides = SYMMETRY | {"bore": at_radius(1)}
    coarse = meshed(tmp_path / "in.msh", parts.quarter_ring, 0.4, sides)
    result = refined(
        tmp_path, coarse, 10_000, f"poisson_ratio = 0.49\n{ROLLERS}[pressure]\nbore = 3"
    )
    assert result.peak.max_principal == pytest.approx(5, rel=0.1)
