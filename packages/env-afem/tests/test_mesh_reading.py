import numpy as np
import pytest
from afem_samples import L_SHAPE, save

from marl_core import UsageError
from marl_env_afem import refine_file
from marl_env_afem.io.reading import read_mesh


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
    refine_file(tmp_path / "a.obj", 20, tmp_path / "out.vtu")
    assert "vertices that coincide" in caplog.text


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
    clean = refine_file(save(tmp_path / "clean.msh"), 600, tmp_path / "a.msh")
    untidy = refine_file(save(tmp_path / "untidy.msh", **ORDINARY[name]), 600, tmp_path / "b.msh")
    assert untidy.elements_before == clean.elements_before
    assert untidy.estimate_ratio == pytest.approx(clean.estimate_ratio, rel=0.03)
    assert 480 <= len(read_mesh(untidy.out).mesh) <= 600
