import attrs
import numpy as np
import pytest

from marl_core import Context, make_env
from marl_core.testing import ToyEnv
from marl_env_wireless.coopetition import Coopetition


@pytest.mark.parametrize(("fixed", "blend"), [(None, 0.622459), (1.0, 1), (0.0, 0)])
def test_coopetition(fixed, blend):
    env = make_env("wireless")
    table = env.reset({0: 0})
    step = env.step(np.zeros((2, 3), np.float32))
    step.signals.update(qoe=np.array([0.9, 0.5]), qoe_system=np.array([0.7]))
    shaper = Coopetition(Coopetition.Settings(fixed=fixed), Context(spec=env.spec))
    reward, logged = shaper.shape(table, step)
    assert logged == {"coopetition/lambda": pytest.approx(blend)}  # sigmoid(5 × 0.1)
    assert reward == pytest.approx(
        blend * np.array([0.74, 0.66]) + (1 - blend) * np.array([0.86, 0.54])
    )


def test_without_qoe_it_mixes_the_living_agents_rewards():
    env = make_env(ToyEnv, 1, {"agents": 3})
    table = attrs.evolve(env.reset({0: 0}), active=np.array([True, True, False]))
    step = attrs.evolve(env.step(np.zeros((3, 3), np.float32)), reward=np.array([0.9, 0.5, 0]))
    shaper = Coopetition(Coopetition.Settings(fixed=1.0), Context(spec=env.spec))
    assert shaper.shape(table, step)[0] == pytest.approx([0.74, 0.66, 0])
