"""The mesh environment with the learners and the policy that were made for it."""

import json

import meshio
import numpy as np
import pytest
from afem_samples import MESHES
from core_samples import outcome

import marl_core
from marl_core.cli import main
from marl_core.plugins.registry import Registry
from marl_env_afem import pareto, refine_file, triangulate
from marl_env_afem.io.reading import read_mesh
from marl_env_afem.mesh.refinement import refine_uniformly
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.loads import Load

SMALL = {
    "env": {"reference_refinements": 2, "horizon": 2, "pool": 3},
    "eval.episodes": 1,
    "log_every": 8,
}
EXACT_ENERGY = 0.214076  # of −Δu = 1 on this L; benchmarks/afem_refine.py extrapolates it


def test_the_shipped_policy_is_small_and_beats_uniform_refinement_on_an_l_shape(tmp_path):
    coarse = triangulate([[[-1, -1], [1, -1], [1, 0], [0, 0], [0, 1], [-1, 1]]], 0.2)
    meshio.write_points_cells(
        tmp_path / "l.vtu",
        np.pad(coarse.points, ((0, 0), (0, 1))),
        [("triangle", coarse.triangles)],
    )
    result = refine_file(tmp_path / "l.vtu", 3000, tmp_path / "out.vtu", policy="asmr-poisson")
    assert Registry().find("policy", result.policy).target.stat().st_size < 1e6

    def error(mesh):
        problem = Poisson(mesh=mesh, load=Load(constant=1.0), dirichlet=np.zeros(len(mesh.facets)))
        return EXACT_ENERGY - problem.load.nodal(mesh) @ problem.solve(mesh)[:, 0]

    sizes, errors = np.log(
        [[len(m), error(m)] for m in (refine_uniformly(coarse, n) for n in (3, 4))]
    ).T
    assert error(read_mesh(result.out).mesh) < 0.6 * np.exp(np.interp(np.log(3000), sizes, errors))


def test_the_shipped_policy_refines_less_as_the_price_rises():
    def elements(price):
        settings = {"env.price_range": [price, price], "env.reference_refinements": 1}
        return marl_core.evaluate("asmr-poisson", episodes=3, settings=settings).metrics["elements"]

    counts = [elements(price) for price in np.geomspace(1e-3, 2e-6, 5).tolist()]
    assert counts == sorted(counts)
    assert counts[-1] > 10 * counts[0]


@pytest.mark.parametrize(
    ("learner", "settings"), [("asmr", {"rollout_steps": 12}), ("asmr-dqn", {"warmup_steps": 8})]
)
def test_a_run_on_meshes_resumes_exactly(tmp_path, learner, settings):
    config = {"learner": settings, "copies": 3}
    marl_core.run(config, env="afem", learner=learner, settings=SMALL, steps=21, out=tmp_path / "a")
    marl_core.resume(tmp_path / "a", steps=48)
    marl_core.run(tmp_path / "a/config.toml", out=tmp_path / "b")
    assert outcome(tmp_path / "a") == outcome(tmp_path / "b")


def test_pareto_gives_a_table_and_a_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    options = "--problems 1 --at 300 --json --set env.horizon=4 --set env.reference_refinements=4"
    assert main(["afem", "pareto", "asmr-poisson", *options.split()]) == 0
    errors = {
        c["policy"]: c["error_at"]["300"] for c in json.loads(capsys.readouterr().out)["curves"]
    }
    assert len(errors) == 7
    assert errors["asmr-poisson"] < errors["uniform"]
    assert (tmp_path / "pareto.png").read_bytes().startswith(b"\x89PNG")


def test_pareto_sweeps_the_prices_of_training_and_not_of_evaluation(tmp_path):
    settings = SMALL | {"eval.env.price_range": [1e-5, 1e-5], "env.price_range": [1e-7, 1e-2]}
    marl_core.run(init_from="asmr-poisson", settings=settings, steps=1, out=tmp_path)
    (curve,) = pareto([tmp_path], problems=1, prices=2, baselines=()).values()
    assert curve.elements[0] < curve.elements[1]


def test_a_policy_trained_on_ones_own_part_refines_it(tmp_path):
    mesh, problem = MESHES / "plate_hole.msh", MESHES / "plate_hole.toml"
    own = {"env.mesh": str(mesh), "env.problem": str(problem), "env.reference_refinements": 1}
    settings = SMALL | own | {"learner.rollout_steps": 4, "copies": 2}
    run = marl_core.run(
        env="afem", learner="asmr", settings=settings, steps=8, out=tmp_path / "run"
    )
    result = refine_file(mesh, 2_000, tmp_path / "out.msh", problem=problem, policy=run.folder)
    assert result.elements >= 1_900
    assert result.estimate_ratio < 1
    with pytest.raises(marl_core.UsageError, match="another kind of problem"):
        refine_file(mesh, 2_000, tmp_path / "other.msh", policy=run.folder)


@pytest.mark.parametrize("pde", ["stokes", "neumann", "poisson-3d"])
def test_asmr_trains_on_each_further_family(tmp_path, pde):
    settings = SMALL | {"env.pde": pde, "learner.rollout_steps": 4, "copies": 2}
    result = marl_core.run(env="afem", learner="asmr", settings=settings, steps=12, out=tmp_path)
    assert result.learned
    assert result.evaluation["error_squared"] <= 1
