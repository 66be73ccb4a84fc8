import json
from pathlib import Path

import numpy as np
import pytest
from afem_samples import L_SHAPE, save

from marl_core.cli import main

PROBLEMS = {
    "laplace": "pde = 'laplace'\n[dirichlet]\nleft = 1\n[neumann]\nbottom = -2.5",
    "sources": "[[sources]]\ncentre = [0.5, 1.5]\nwidth = 0.01",
    "nothing to solve": "load = 0",
    "heat": "pde = 'heat'\ndiffusivity = 0.01\nduration = 1\nload = 1\ntime_steps = 3",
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
    if name == "nothing to solve":
        assert (result["exact"], result["elements"]) == (True, len(L_SHAPE))
    else:
        assert 800 <= result["elements"] <= 1000
        assert result["estimate_ratio"] < 1
    assert err == ""
    assert Path("out.png").exists() == (name == "heat")


ELASTIC = "pde = 'elasticity'\nload = [0, -1]\n[dirichlet]\n"
COUNT = len(L_SHAPE.points)
WITH_ISLAND = {
    "points": np.vstack([L_SHAPE.points, [[5, 5], [6, 5], [5, 6]]]),
    "more": [("triangle", [[COUNT, COUNT + 1, COUNT + 2]])],
}


@pytest.mark.parametrize(
    ("mesh", "problem", "options", "message"),
    [
        ({"more": [("quad", [[0, 1, 2, 3]])]}, "", "", "has quad cells"),
        ({"more": [("wedge", [[0, 1, 2, 3, 4, 5]])]}, "", "", "has prism cells"),
        ({}, "# to do", "", "states no problem"),
        ({}, "[regions.lowr]\nconductivity = 2", "", "no region 'lowr'. Did you mean 'lower'"),
        ({}, "[regions.lower]\nconductivity = 2", "", "'upper' has no 'conductivity'"),
        ({}, ELASTIC + "left = [0, 'free']", "", "free to move along y"),
        ({}, ELASTIC + "left = ['free', 0]\nbottom = [0, 'free']", "", "free to turn"),
        ({}, "", "--tolerance 2", "such as 0.02 for 2%"),
        ({"more": [("triangle", [[0, 1, 1]])]}, "", "", "zero area"),
        (
            {
                "more": [("triangle", [[*L_SHAPE.faces[~L_SHAPE.on_boundary][0], COUNT]])],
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
        ({}, "pde = 'maxwell'", "", "'pde' must be one of"),
        ({}, "pde = 'laplace'\nload = 1", "", "no setting 'load'"),
        ({}, "[[sources]]\ncentre = [0, 0]\nwidth = 0", "", "'width' must be > 0"),
        ({}, "[[sources]]\ncentre = [0, 0]\nwidth = 1e-5", "", "would be missed"),
        ({}, "", "--elements 5", "more than the budget of 5"),
        ({}, "", "--elements 2000001", "above the limit"),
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
    Path("p.toml").write_text(problem or "load = 1")
    given = {"--elements": "100", "--out": "out.msh", "--problem": "p.toml"}
    given |= dict([options.split()]) if options else {}
    capsys.readouterr()
    assert (
        main(["afem", "refine", "in.msh", *(part for pair in given.items() for part in pair)]) == 2
    )
    out, err = capsys.readouterr()
    assert (out, message in err) == ("", True), err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.msh", "p.toml"]


def test_a_tolerance_is_met_or_the_file_is_marked_as_short_of_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(Path("in.msh"))
    command = ["afem", "refine", "in.msh", "--tolerance", "0.05", "--json"]
    assert main([*command, "--out", "met.msh"]) == 0
    assert 0.04 < json.loads(capsys.readouterr().out)["estimated_error"] <= 0.05
    assert main([*command, "--out", "short.msh", "--elements", "200"]) == 1
    assert json.loads(capsys.readouterr().out)["tolerance_met"] is False
    assert "SHORT OF ITS TOLERANCE" in Path("short.msh").read_text()
    assert "SHORT" not in Path("met.msh").read_text()
