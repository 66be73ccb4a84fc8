"""Each check of a kind sees the fault that it is for."""

import re

import numpy as np
import pytest
import torch
from torch import nn

from marl_algo_common.targets import Greedy
from marl_core.testing import check, findings


class Plain(nn.Module):
    def __init__(self, settings, spec):
        super().__init__()
        self.layer = nn.Linear(spec.size, 4)

    def forward(self, inputs):
        return self.layer(inputs.flat)


class Stock(Plain):
    """Lazy layers, dropout, batch statistics, and a random tensor that was never registered."""

    def __init__(self, settings, spec):
        super().__init__(settings, spec)
        self.more = nn.Sequential(nn.LazyLinear(3), nn.BatchNorm1d(3), nn.Dropout(0.5))
        self.shift = torch.randn(3)

    def forward(self, inputs):
        return self.more(super().forward(inputs)) + self.shift


class Centring(Plain):
    def forward(self, inputs):
        return self.layer(inputs.flat - inputs.flat.mean(dim=0))


class Noisy(Plain):
    def forward(self, inputs):
        return nn.functional.dropout(super().forward(inputs), training=True)


class Scribbling(Plain):
    def forward(self, inputs):
        return self.layer(inputs.vector.mul_(2))


class Deaf(Plain):
    def forward(self, inputs):
        return self.layer(inputs.features)


class Forgetful(Plain):
    def __init__(self, settings, spec):
        super().__init__(settings, spec)
        self.gain = torch.rand(()).item()

    def forward(self, inputs):
        return self.gain * super().forward(inputs)


class Flat(Plain):
    def forward(self, inputs):
        return super().forward(inputs).flatten()


class Squeezed(Greedy):
    def value(self, successors):
        return super().value(successors)[0][:, 0], {}


class Counting(Greedy):
    calls = 0

    def value(self, successors):
        self.calls += 1
        return super().value(successors)[0] + self.calls, {}


class Unseeded(Greedy):
    def value(self, successors):
        return super().value(successors)[0] + np.random.default_rng().random(), {}


def test_stock_layers_pass_and_the_kind_is_found_from_the_methods():
    check(Stock)


@pytest.mark.parametrize(
    ("cls", "title"),
    [
        (Centring, "copies are independent"),
        (Noisy, "seeds repeat"),
        (Scribbling, "inputs are not mutated"),
        (Deaf, "it reads the vector and has gradients"),
        (Forgetful, "state restores exactly"),
        (Flat, "embeddings have one shape"),
        (Squeezed, "results are well formed"),
        (Counting, "state restores exactly"),
        (Unseeded, "seeds repeat"),
    ],
)
def test_a_fault_fails_its_check(cls, title):
    (finding,) = findings(cls, only=[title])
    assert finding.problem
    assert not re.match(r"(Type|Attribute|Runtime)Error", finding.problem)
