import attrs
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from marl_algo_common import Successors
from marl_algo_qsim import Sampled, SampledSettings
from marl_core import Context
from marl_core.toolkit import structure

generated = settings(derandomize=True, deadline=None, max_examples=25)


def target(**values):
    return Sampled(structure(SampledSettings, values, ""), Context(spec=None))


def drawn(seed):
    generator = torch.Generator().manual_seed(seed)
    legal = torch.rand(20, 3, 4, generator=generator) < 0.6
    legal[..., 1] |= ~legal.any(dim=2)
    return torch.randn(20, 3, 4, generator=generator), legal


@generated
@given(
    st.integers(0, 2**31), st.sampled_from(["cosine", "gaussian"]), st.none() | st.integers(1, 5)
)
def test_the_value_lies_among_the_candidates_and_ignores_the_illegal(additive, seed, kind, nearest):
    utilities, legal = drawn(seed)
    successors = additive(utilities, legal)
    candidates = target().candidates(successors)
    assert legal.gather(2, candidates.mT).all()
    assert torch.equal(candidates[:, 0], successors.greedy)
    least, most = successors.evaluator(candidates).aminmax(dim=1)
    value = target(similarity=kind, neighbours=nearest).value(successors)[0]
    assert ((least - 1e-5 <= value) & (value <= most + 1e-5)).all()
    spoilt = additive(utilities.masked_fill(~legal, 1e9), legal)
    assert torch.equal(target(similarity=kind, neighbours=nearest).value(spoilt)[0], value)


@generated
@given(st.integers(0, 2**31), st.booleans())
def test_the_bandwidths_limits_are_the_maximum_and_the_mean(additive, seed, adaptive):
    successors = additive(*drawn(seed))
    values = successors.evaluator(target().candidates(successors))
    for progress, expected in ((0, values.amax(dim=1)), (1, values.mean(dim=1))):
        scheduled = target(bandwidth=(1e-6, 1e12), adaptive=adaptive)
        assert_close(scheduled.value(attrs.evolve(successors, progress=progress))[0], expected)


@pytest.mark.parametrize("values", [{"blend": (0, 1)}, {"redrawn": 0}, {"candidates": 1}])
def test_settings_that_leave_the_plain_maximum(additive, values):
    successors = additive(*drawn(0), progress=1)
    plain = successors.evaluator(successors.greedy[:, None])[:, 0]
    assert_close(target(**values).value(successors)[0], plain)
    assert target().value(successors)[0].mean() < plain.mean() - 0.1


def test_draws_follow_the_softmax(additive):
    utilities = torch.tensor([1.0, 4, 9]).log().expand(1_000, 1, 3)
    draws = target(temperature=(2, 2)).candidates(additive(utilities))[:, 1:].flatten()
    assert_close(draws.bincount() / len(draws), torch.tensor([1, 2, 3]) / 6, atol=0.015, rtol=0)


def test_a_dead_agent_changes_no_similarity(additive):
    utilities, legal = drawn(0)
    legal[:, 2], utilities[:, 2] = torch.tensor([True, False, False, False]), 0
    free = torch.tensor([True, True, False]).expand(20, 3)
    weights = [
        target(similarity="cosine").value(additive(utilities, legal, f))[1]["qsim/greedy_weight"]
        for f in (free, None)
    ]
    assert weights[0] > weights[1]


def test_continuous_candidates_flatten_a_narrow_peak():
    def peak(actions):
        return (-100 * actions[:, :, 0, :1].square()).exp()

    free = torch.tensor([True, False]).expand(50, 1, 2)
    successors = Successors(
        batch=None, greedy=torch.zeros(50, 1, 2), free=free, chooser=peak, evaluator=peak
    )
    candidates = target(noise=2).candidates(successors)
    assert candidates.abs().amax(dim=(0, 1, 2)).tolist() == [1, 0]
    assert 0.3 < target().value(successors)[0].mean() < 0.7
