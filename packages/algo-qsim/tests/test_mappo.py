import numpy as np
import pytest
import torch

import marl_core
from marl_algo_ppo import Mappo
from marl_algo_qsim import QsimMappo
from marl_core.testing import ToyEnv


def trained(folder, name, **settings):
    learner = Mappo.check_settings[0] | {"name": name, **settings}
    config = {"env": {"agents": 3, "actions": "discrete"}, "learner": learner, "copies": 4}
    marl_core.run(config, env=ToyEnv, steps=300, out=folder, progress=False)
    return np.concatenate(
        [x.ravel() for x in marl_core.load_policy(folder, components=[name]).state().values()]
    )


def test_with_all_weight_on_the_state_value_it_is_mappo(tmp_path):
    plain = trained(tmp_path / "plain", Mappo, compiled=False)
    assert np.array_equal(trained(tmp_path / "blended", QsimMappo, blend=1), plain)
    assert not np.array_equal(trained(tmp_path / "smoothed", QsimMappo), plain)


class FirstIsLikeAll:
    def similarities(self, candidates):
        alike = torch.tensor([[1.0, 1, 1], [1, 1, 0], [1, 0, 1]])
        return alike.repeat(len(candidates.actions), 1, 1), {}


@pytest.mark.parametrize("offset", [0, 100])
def test_the_next_value_is_the_mean_of_the_smoothed_whatever_their_offset(tmp_path, offset):
    """Smoothing turns 0, 1 and 5 into 2, 0.5 and 2.5, whose mean is lower by a third."""
    shifts = []

    class Known(QsimMappo):
        def _added(self, table, actions):
            added = offset + torch.tensor([0.0, 1, 5])[: actions.shape[1], None]
            return added.expand(*actions.shape).clone().requires_grad_()

        def next_values(self, transition, look):
            own, self.similarity = self.similarity, FirstIsLikeAll()
            values = super().next_values(transition, look)
            self.similarity = own
            shifts.append(((values - look.value) / self.model.returns.std).mean().item())
            return values

    trained(tmp_path, Known, candidates=3)
    assert shifts == pytest.approx([-1 / 3] * len(shifts), abs=1e-3)
