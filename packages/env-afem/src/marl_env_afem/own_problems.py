"""A user's mesh and problem file as a family of problems, whose loads vary."""

import zlib
from pathlib import Path

import numpy as np
from attrs import field, frozen

from marl_env_afem.io.problem_files import pose
from marl_env_afem.io.reading import MeshFile, read_mesh
from marl_env_afem.io.statements import Statement, read_statement, varied
from marl_env_afem.pde.problem import Problem

_SPREAD = 0.5


@frozen
class OwnFamily:
    """Two are equal if their files are, so that their reference solutions are shared."""

    digest: int
    spread: float
    file: MeshFile = field(eq=False)
    statement: Statement = field(eq=False)

    @classmethod
    def read(cls, mesh: str, problem: str | None, spread: float | None) -> "OwnFamily":
        file, statement = read_mesh(mesh), read_statement(Path(problem) if problem else None)
        pose(statement, file)  # so that an error shows the user's own numbers
        digest = zlib.crc32(repr(statement).encode())
        arrays = file.mesh.points, file.mesh.cells, *file.nodes.values()
        for array in (*arrays, *(group.members for group in file.content.groups)):
            digest = zlib.crc32(array.tobytes(), digest)
        return cls(digest, _SPREAD if spread is None else spread, file, statement)

    def __call__(self, rng: np.random.Generator) -> Problem:
        size = float(np.ptp(self.file.mesh.points, axis=0).min())
        return pose(varied(self.statement, rng, self.spread, size), self.file).problem
