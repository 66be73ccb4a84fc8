import numpy as np
import pytest

from marl_core import make_env
from marl_env_wireless import WirelessSettings, allocation, channel, quality


@pytest.mark.parametrize(
    ("variant", "semantic", "traditional"),
    [
        # SNR 4 at ρ = 0.5: similarity 1 − exp(−(0.8 / 0.6) × 4^0.7) = 0.97036. SNRs 3 and 15 give
        # 6 bits a hertz, or 6 of the 8 Mbit/s required.
        ("standard", 0.7 * 0.97036 + 0.15, 0.75),
        ("contested", 0.4**2 * 0.97036 * (0.7 * 0.5**0.5 + 0.15), 0.375**2),
    ],
)
def test_snr_rate_and_qoe(variant, semantic, traditional):
    sizes = {"semantic_users": 1, "traditional_users": 1, "subcarriers": 4, "bandwidth_mhz": 4.0}
    cell = WirelessSettings(variant=variant, required_mbps=8.0, power_watts=2.0, **sizes)
    gain = np.array([[[24, 1, 8, 1], [99, 4, 99, 20]]], np.float32)
    now = channel.Conditions(gain=gain, load=np.array([[0.5, 2]]), sensitivity=np.array([0.5]))
    holder = allocation.holders(cell, channel.group_gains(cell, gain), np.array([[2, 2]]), gain)
    assert holder.tolist() == [[0, 1, 0, 1]]
    service = quality.serve(
        cell,
        make_env("wireless").similarity,
        now,
        holder,
        np.array([[[0.25, 0.75]]]),
        np.array([[0.5]]),
    )
    assert service.semantic.item() == pytest.approx(semantic, rel=1e-4)
    assert service.traditional.item() == pytest.approx(traditional, rel=1e-5)


def test_jain_fairness():
    values = np.array([[1, 1, 1], [1, 0, 0], [1, 2, 3], [0, 0, 0.0]])
    assert quality.jain_fairness(values) == pytest.approx([1, 1 / 3, 6 / 7, 0])
