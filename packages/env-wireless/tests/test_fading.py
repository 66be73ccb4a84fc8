import numpy as np
import pytest
from scipy import special, stats

from marl_env_wireless import WirelessSettings, allocation, channel, fading, scenarios

SEEDS = np.arange(60)


def power(time, **values):
    return fading.power(WirelessSettings(**values), SEEDS, np.full(len(SEEDS), time)).ravel()


@pytest.mark.parametrize("motion", [{}, {"speed_mps": 5}])
@pytest.mark.parametrize("factor", [0, 4])
def test_the_power_is_rician(factor, motion):
    scaled = 2 * (factor + 1) * power(3, rician_factor=factor, **motion)
    assert stats.kstest(scaled, stats.ncx2(2, 2 * factor).cdf).statistic < 0.02


@pytest.mark.parametrize("lag", [1, 2, 3, 6])
def test_motion_correlates_fading_as_clarke_says(lag):
    doppler = 10 * 3.5e9 / 299_792_458
    found = np.corrcoef(power(7, speed_mps=10), power(7 + lag, speed_mps=10))[0, 1]
    assert found == pytest.approx(special.j0(2 * np.pi * doppler * lag / 1e3) ** 2, abs=0.06)


def test_users_move_at_their_speed_and_stay_in_range():
    cell = WirelessSettings(speed_mps=20, step_ms=100, rician_factor=1e9)

    def distances(time):
        gain = channel.draw(cell, SEEDS, np.full(len(SEEDS), time)).gain.mean(axis=2)
        loss = -10 * np.log10(gain * channel.noise_watts(cell))
        return 10 ** ((loss - channel.path_loss_db(cell, 1)) / cell.path_loss[0])

    assert np.abs(distances(10) - distances(0)).max() == pytest.approx(20, abs=0.1)
    assert (distances(900).min(), distances(900).max()) == pytest.approx((500, 500), rel=1e-3)


def test_users_pick_their_own_best_subcarriers_in_turn():
    cell = WirelessSettings(semantic_users=2, traditional_users=1, subcarriers=5, allocation="user")
    gain = np.float32([[[1, 2, 9, 3, 8], [5, 1, 9, 2, 3], [9, 1, 9, 4, 9]]])
    holder = allocation.holders(cell, channel.group_gains(cell, gain), np.array([[3, 1]]), gain)
    assert holder.tolist() == [[1, allocation.FREE, 0, 2, 0]]


def test_the_studys_axes_follow_the_cell():
    usual, own = (
        scenarios.cells(WirelessSettings(semantic_users=a, traditional_users=b))
        for a, b in ((3, 3), (4, 8))
    )
    assert (list(usual["users"]), list(usual["semantic"])) == ([4, 6, 8, 10, 12], [1, 2, 3, 4, 5])
    assert own["users"][12] == own["semantic"][4] == {}
    assert own["users"][24] == {"env.semantic_users": 8, "env.traditional_users": 16}
