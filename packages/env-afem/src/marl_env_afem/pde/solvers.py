"""Linear systems with given values: SuperLU for triangles, and multigrid for tetrahedra."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import LinearOperator, cg, splu

from marl_core import Array, UsageError
from marl_env_afem.compiling import compiled

_LARGEST_DIRECT = 1_500  # unknowns, in three dimensions
_LARGEST_RELAXED = 20_000  # unknowns
_TOLERANCE = 1e-10
_REDUCTION = 1e-4  # of a guess's residual, which leaves far less than the discretisation's error
_PLAIN_ITERATIONS, _MOST_ITERATIONS = 300, 3_000
_SYMMETRIC = {
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0.0,
    "options": {"SymmetricMode": True},
}


class Solver(Protocol):
    def __call__(self, right: Array, guess: Array | None = None) -> Array: ...


def solver(
    matrix: Any, given: Array, *, symmetric: bool = True, modes: Callable[[], Array] | None = None
) -> Solver:
    """For any right-hand side. The CSR or BSR matrix is used up.

    `given` holds the fixed values, and NaN elsewhere. A large system is solved iteratively if it
    has `modes`, which gives the vectors of almost no energy, [unknowns, count].
    """
    fixed, lifted = ~np.isnan(given), np.nan_to_num(given)
    from_boundary = matrix @ lifted
    blocks = matrix.data.reshape(len(matrix.indices), *getattr(matrix, "blocksize", (1, 1)))
    _decouple(blocks, matrix.indices, matrix.indptr, fixed)
    if modes is not None and len(given) > _LARGEST_DIRECT:
        invert: Solver = _ConjugateGradients(matrix, lambda: modes() * ~fixed[:, None])
    else:
        invert = _factorised(matrix.tocsr(), symmetric)

    def solve(right: Array, guess: Array | None = None) -> Array:
        start = None if guess is None else guess * ~fixed
        return np.where(fixed, lifted, invert((right - from_boundary) * ~fixed, start))

    return solve


def _factorised(matrix: Any, symmetric: bool) -> Solver:
    matrix.eliminate_zeros()
    transposed = csc_array((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    # On some large meshes, SuperLU's relaxed supernodes make it a hundred times slower.
    relax = 1 if matrix.shape[0] > _LARGEST_RELAXED else None
    try:
        factors = splu(transposed, relax=relax, **_SYMMETRIC) if symmetric else splu(matrix.tocsc())
    except RuntimeError as error:
        raise UsageError(f"The problem has no unique solution on this mesh ({error}).") from error
    return lambda right, guess=None: np.asarray(factors.solve(right))


class _ConjugateGradients:
    """Jacobi's preconditioner often mends a good guess of one field before multigrid is built."""

    def __init__(self, matrix: Any, modes: Callable[[], Array]) -> None:
        self._matrix, self._modes, self._multigrid = matrix, modes, None

    def __call__(self, right: Array, guess: Array | None = None) -> Array:
        matrix = self._matrix
        enough = 0.0 if guess is None else _REDUCTION * np.linalg.norm(right - matrix @ guess)
        limits = {"rtol": _TOLERANCE, "atol": enough}
        if self._multigrid is None and guess is not None and matrix.format == "csr":
            inverse = 1 / matrix.diagonal()
            jacobi = LinearOperator(matrix.shape, lambda vector: inverse * vector, dtype=float)
            guess, unsolved = cg(
                matrix, right, guess, M=jacobi, maxiter=_PLAIN_ITERATIONS, **limits
            )
            if not unsolved:
                return np.asarray(guess)
        self._multigrid = self._multigrid or self._hierarchy().aspreconditioner()
        found, unsolved = cg(
            matrix, right, guess, M=self._multigrid, maxiter=_MOST_ITERATIONS, **limits
        )
        if unsolved:
            raise UsageError(
                "The iterative solver did not converge. The mesh may have very flat elements, "
                "or a material may be almost incompressible."
            )
        return np.asarray(found)

    def _hierarchy(self) -> Any:
        import pyamg  # slow to import

        return pyamg.smoothed_aggregation_solver(
            self._matrix,
            self._modes(),
            # The default weighting draws from NumPy's global generator.
            smooth=("jacobi", {"weighting": "local"}),
            presmoother=("gauss_seidel", {"sweep": "forward"}),
            postsmoother=("gauss_seidel", {"sweep": "backward"}),
            improve_candidates=None,
            max_coarse=100,
        )


@compiled
def _decouple(blocks: Array, columns: Array, rows: Array, fixed: Array) -> None:
    """Leave each fixed unknown only its diagonal."""
    size = blocks.shape[1]
    for row in range(len(rows) - 1):
        for at in range(rows[row], rows[row + 1]):
            for p in range(size):
                for q in range(size):
                    i, j = row * size + p, columns[at] * size + q
                    if fixed[i] or fixed[j]:
                        blocks[at, p, q] = (blocks[at, p, q] or 1.0) if i == j else 0.0
