from types import SimpleNamespace

import numpy as np
import pytest
import torch

from marl_algo_common import Successors
from marl_algo_common.targets import Greedy, Smoothed
from marl_core import Context

T = torch.tensor
BATCH = SimpleNamespace(next_observation=SimpleNamespace(active=np.ones(1, bool)))


@pytest.mark.parametrize(
    ("mask", "value"), [(None, 30), ([[True, True, False]], 20), ([[True]], 50)]
)
def test_double_q_values_the_online_networks_legal_choice(mask, value):
    online, target = T([[1.0, 2.0, 9.0]]), T([[50.0, 20.0, 30.0]])
    successors = Successors.of_q_values(BATCH, online, target, mask and T(mask))
    assert Greedy(None, None).value(successors)[0].item() == value


def test_smoothing_clips_the_noise_and_then_the_action():
    greedy = T([[[0.0, 0.9, 0.3]]]).repeat(4_000, 1, 1)
    free = T([True, True, False]).expand(greedy.shape)
    successors = Successors(
        batch=None, greedy=greedy, free=free, chooser=None, evaluator=lambda a: a[:, :, 0]
    )
    actions, stats = Smoothed(Smoothed.Settings(), Context(spec=None)).value(successors)
    assert actions.amax(dim=0).tolist() == pytest.approx([0.5, 1, 0.3])
    assert actions[:, 0].std().item() == pytest.approx(0.2, abs=0.01)
    assert stats["target/clipped_noise"] == pytest.approx(0.0124, abs=0.004)  # beyond 2.5 σ
