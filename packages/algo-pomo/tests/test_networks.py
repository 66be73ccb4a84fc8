import torch

from marl_algo_pomo import PomoSettings
from marl_algo_pomo.networks import AttentionModel

SMALL = PomoSettings(width=8, layers=1, heads=2, feed_forward=8)


def model(settings=SMALL):
    return AttentionModel(settings, torch.Generator().manual_seed(0))


def test_the_papers_model_has_its_size():
    paper = PomoSettings(width=128, layers=6, heads=8, feed_forward=512, depot_features=False)
    assert round(sum(p.numel() for p in model(paper).parameters()) / 1e4) == 127
