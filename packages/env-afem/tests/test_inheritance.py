import meshio
import numpy as np
import pytest
from afem_samples import L_SHAPE

from marl_env_afem import refine_file, triangulate
from marl_env_afem.io.reading import read_mesh


@pytest.mark.parametrize("suffix", [".inp", ".vtu", ".msh"])
def test_a_node_set_follows_its_boundary_and_can_be_given_values(tmp_path, suffix, caplog):
    coarse = triangulate([[[0, 0], [1, 0], [1, 1], [0, 1]]], 0.3)
    sets = {"FIXED": np.unique(coarse.facets)}
    meshio.write(
        tmp_path / "in.inp",
        meshio.Mesh(coarse.points, [("triangle", coarse.triangles)], point_sets=sets),
    )
    (tmp_path / "p.toml").write_text("[dirichlet]\nFIXED = 1")
    out = tmp_path / f"out{suffix}"
    file = read_mesh(refine_file(tmp_path / "in.inp", 200, out, problem=tmp_path / "p.toml").out)
    assert file.nodes["FIXED"].tolist() == np.unique(file.mesh.facets).tolist()
    assert b"R3D3" not in out.read_bytes()
    assert not caplog.messages


def test_point_and_cell_data_are_handed_down(tmp_path):
    points = np.column_stack([L_SHAPE.points, 0 * L_SHAPE.points[:, 0]])
    data = {
        "point_data": {"height": points[:, 1], "count": 300 + np.arange(len(points))},
        "cell_data": {"area": [L_SHAPE.volumes]},
    }
    meshio.write(
        tmp_path / "in.vtu", meshio.Mesh(points, [("triangle", L_SHAPE.triangles)], **data)
    )
    out = read_mesh(refine_file(tmp_path / "in.vtu", 300, tmp_path / "out.vtu").out)
    np.testing.assert_array_equal(out.content.point_data["height"], out.mesh.points[:, 1])
    assert out.content.point_data["count"].min() == 300
    assert (out.mesh.volumes / out.content.cell_data["area"][2]).sum() == pytest.approx(
        len(L_SHAPE)
    )
