import attrs
import numpy as np

from marl_env_afem.error.indicators import Indicators
from marl_env_afem.graphs import graph
from marl_env_afem.pde.diffusion import Poisson
from marl_env_afem.pde.families import FAMILIES
from marl_env_afem.pde.loads import Load


def test_edges_join_neighbours_both_ways_and_features_ignore_units():
    mesh = FAMILIES["poisson"](np.random.default_rng(0)).mesh

    def seen(size, load):
        scaled = attrs.evolve(mesh, points=size * (mesh.points + 7))
        problem = Poisson(mesh=scaled, load=Load(constant=load), dirichlet=np.zeros(6))
        own = Indicators(problem.solution(scaled))
        return graph(own, "improved", scale=own.error_scale, price=0.01, progress=0)

    table, other = seen(1, 1.0), seen(1e-5, 300.0)
    np.testing.assert_allclose(table.features, other.features, atol=1e-5)
    np.testing.assert_allclose(table.edge_features, other.edge_features, atol=1e-5)
    corners = [set(triangle) for triangle in mesh.triangles.tolist()]
    touching = [
        [i, j] for i, a in enumerate(corners) for j, b in enumerate(corners) if len(a & b) > 1
    ]
    assert sorted(table.edges.tolist()) == touching
