import pytest
import torch

from marl_algo_common import Successors


@pytest.fixture(scope="session")
def additive():
    """Successors of a team whose value is the sum of its utilities, without double Q."""

    def make(utilities, legal=None, free=None, **more):
        legal = torch.ones_like(utilities, dtype=torch.bool) if legal is None else legal

        def value(actions):
            return utilities.gather(2, actions.mT).sum(dim=1)[..., None]

        return Successors(
            **{"batch": None, "chooser": value, "evaluator": value, **more},
            greedy=utilities.masked_fill(~legal, -torch.inf).argmax(dim=2),
            free=torch.ones(utilities.shape[:2], dtype=torch.bool) if free is None else free,
            utilities=utilities,
            legal=legal,
        )

    return make
