import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from marl_algo_qsim import losses

POINTS = torch.tensor([[[1.0, 0], [1, 1], [-2, 0]]])
PRODUCTS = POINTS @ POINTS.mT


def test_agreements_count_living_agents():
    choices, free = np.array([[[0, 5, 0], [0, 1, 0], [1, 1, 0]]]), np.array([[True, True, False]])
    assert losses.agreements(choices, free).tolist() == [[[2, 1, 0], [1, 2, 1], [0, 1, 2]]]


def test_similarities_on_worked_numbers():
    assert_close(losses.cosine(PRODUCTS)[0, 0], torch.tensor([1, 0.5**0.5, 0]))
    squares = torch.tensor([0.0, 1, 9])  # and the third pair's is 10, so the median distance is 3
    assert_close(losses.gaussian(PRODUCTS, 2, adaptive=False)[0, 0], (-squares / 2).exp())
    assert_close(losses.gaussian(PRODUCTS, 2, adaptive=True)[0, 0], (-squares / 6).exp())


def test_one_network_chooses_and_the_other_evaluates():
    weights = torch.tensor([[[0.75, 0.25], [0.5, 0.5]]])
    choosing, evaluating = torch.tensor([[[0.0], [1]]]), torch.tensor([[[8.0], [4]]])
    assert losses.smoothed_maximum(weights, evaluating, evaluating).item() == 7
    assert losses.smoothed_maximum(weights, choosing, evaluating).item() == 6


def test_neighbourhood_weights_drop_the_illegal_and_the_opposed():
    cosines, legal = torch.tensor([[[1, 0.5, -0.1, 0.9]]]), torch.tensor([[[1, 1, 1, 0]]]).bool()
    first = 1 / (1 + math.exp(-1.5))
    weights = losses.neighbourhood_weights(cosines, legal, 3).flatten().tolist()
    assert weights == pytest.approx([first, 1 - first, 0, 0])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**31), st.integers(1, 6), st.none() | st.integers(1, 7), st.booleans())
def test_weights_sum_to_one_even_for_repeats_and_zeros(seed, count, neighbours, cosine):
    vectors = torch.randint(-1, 2, (20, count, 2), generator=torch.Generator().manual_seed(seed))
    products = (vectors @ vectors.mT).float()
    similarity = losses.cosine(products) if cosine else losses.gaussian(products, 1, True)
    weights = losses.sampled_weights(similarity, neighbours)
    assert_close(weights.sum(dim=2), torch.ones(20, count))
    assert (weights >= 0).all()
    assert (weights.diagonal(dim1=1, dim2=2) > 0).all()
    assert (weights > 0).sum(dim=2).max() <= (neighbours or count)
