"""Each processor's matrix product, whichever this one has."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from marl_algo_common.kernels import panels, tiles
from marl_algo_common.kernels.sparse import sparse_product
from marl_algo_common.kernels.transposing import transposed

sizes = st.integers(1, 150)


def sparse(rng, rows, columns):
    """With scattered zeros, whole rows and columns of them, and rows of nearly none else."""
    x = rng.standard_normal((rows, columns), np.float32)
    x[rng.random(x.shape) < rng.choice([0, 0.5])] = 0
    x[rng.random(rows) < 0.2] = 0
    x[:, rng.random(columns) < 0.25] = 0
    x[rng.integers(rows), -1] = x[rng.integers(rows), rng.integers(columns)] = 1
    return x


@pytest.mark.parametrize("kernels", [panels, tiles])
@settings(max_examples=150, deadline=None, derandomize=True)
@given(sizes, sizes, sizes, st.booleans(), st.integers(0, 99))
def test_a_product_is_numpys(kernels, height, depth, width, flipped, seed):
    rng = np.random.default_rng(seed)
    a, b = sparse(rng, height, depth), sparse(rng, depth, width)
    ours = kernels.product(a.T.copy() if flipped else a, flipped, b, False)
    np.testing.assert_allclose(ours, a.astype(float) @ b, atol=1e-4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(sizes, sizes, st.integers(64, 150), st.booleans())
def test_passing_over_zeros_changes_no_sum(height, depth, width, flipped):
    rng = np.random.default_rng(0)
    a, b = sparse(rng, height, depth), sparse(rng, depth, width)
    a = a.T.copy() if flipped else a
    ours = sparse_product(a, flipped, b)
    np.testing.assert_array_equal(ours, panels._dense_product(a, flipped, b))


@pytest.mark.parametrize("flipped", [False, True])
def test_a_nan_among_zeros_is_not_passed_over(flipped):
    a, b = np.zeros((70, 70), np.float32), np.ones((70, 70), np.float32)
    a[3, 66] = np.nan
    ours = panels.product(a, flipped, b, False)
    np.testing.assert_array_equal(ours, (a.T if flipped else a) @ b)


@pytest.mark.parametrize(
    ("kernels", "left", "right"),
    [(panels, panels.rounded, panels.rounded), (tiles, tiles.paired_columns, tiles.paired_rows)],
)
def test_bfloat16_rounds_as_torch_does(kernels, left, right):
    a, b = torch.randn(20, 34), torch.randn(34, 40)
    a[0, :2] = torch.tensor([1 + 2**-8, 1 + 3 * 2**-8])  # ties, which go down and up
    ours = kernels.product(left(a.numpy()), False, right(b.numpy()), True)
    np.testing.assert_allclose(ours, a.bfloat16().double() @ b.bfloat16().double(), atol=2e-5)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(sizes, sizes)
def test_a_transpose_is_numpys(rows, columns):
    x = np.arange(rows * columns, dtype=np.float32).reshape(rows, columns)
    np.testing.assert_array_equal(transposed(x), x.T)
