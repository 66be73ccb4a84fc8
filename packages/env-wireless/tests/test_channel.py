import numpy as np
import pytest
from scipy import stats

from marl_core import make_env
from marl_env_wireless import WirelessSettings, channel

USUAL = WirelessSettings()


def test_path_loss_and_noise():
    assert channel.path_loss_db(USUAL, np.array(100.0)) == pytest.approx(110.2458, abs=1e-4)
    assert channel.noise_watts(USUAL) == pytest.approx(6.2204e-16, rel=1e-4, abs=0)


def test_fading_is_rayleigh_about_the_path_loss_and_independent():
    cell = WirelessSettings(distance_m=(100.0, 100.0))
    drawn = channel.draw(cell, np.zeros(500, int), np.arange(500))
    amplitude = np.sqrt(drawn.gain / 15_191)  # 10^(−11.02458) / 6.2204e-16
    assert stats.kstest(amplitude.ravel(), stats.rayleigh(scale=0.5**0.5).cdf).pvalue > 0.01
    for axis in range(3):
        neighbours = amplitude.ravel(), np.roll(amplitude, 1, axis).ravel()
        assert abs(np.corrcoef(*neighbours)[0, 1]) < 0.01
    assert stats.kstest(drawn.load.ravel(), stats.loguniform(0.2, 3).cdf).pvalue > 0.01


def test_distances_last_an_episode_and_fading_a_step():
    env = make_env("wireless")
    env.reset({0: 5})
    gains = []
    for _ in range(200):
        gains.append(env.now.gain[0])
        env.step(np.full((2, 3), 0.5, np.float32))
    assert len({gain.tobytes() for gain in gains}) == 200
    early, late = np.mean(gains[:50], axis=(0, 2)), np.mean(gains[-50:], axis=(0, 2))
    assert early == pytest.approx(late, rel=0.1)
