"""The settings of the environment."""

from functools import cached_property
from typing import Literal

import numpy as np
from attrs import frozen
from attrs.validators import and_, deep_iterable, ge, gt, le, lt

from marl_core import Array, setting

_LOADS = deep_iterable(and_(ge(1e-6), le(1e6)))
_REQUIRED_MBPS = {"standard": 0.5, "contested": 3.0}


@frozen(kw_only=True)
class WirelessSettings:
    """Settings of the environment `wireless`."""

    variant: Literal["contested", "standard"] = setting(
        "contested",
        "Whether loads vary, or the cell is as published, where a constant action is optimal.",
    )
    semantic_users: int = setting(3, "Number of users in the leader's group.", ge(1), le(256))
    traditional_users: int = setting(3, "Number of users in the follower's group.", ge(1), le(256))
    subcarriers: int = setting(64, "Number of OFDM subcarriers (N).", ge(2), le(4096))
    bandwidth_mhz: float = setting(
        10.0, "Total bandwidth of the subcarriers, in MHz.", ge(1e-6), le(1e6)
    )
    carrier_ghz: float = setting(3.5, "Carrier frequency (f_c), in GHz.", ge(0.1), le(1e4))
    power_watts: float = setting(1.0, "Transmit power of the whole cell, in watts.", gt(0), le(1e9))
    noise_dbm_per_hz: float = setting(
        -174.0, "Noise power spectral density (N₀), in dBm/Hz.", ge(-250), le(0)
    )
    path_loss: tuple[float, float, float] = setting(
        (36.7, 22.7, 26.0),
        "Coefficients of the path loss a log₁₀ d + b + c log₁₀ f_c dB; these are 3GPP's UMi NLOS.",
        deep_iterable(and_(ge(0), le(100))),
    )
    distance_m: tuple[float, float] = setting(
        (50.0, 500.0),
        "Range in metres from which each user's distance is drawn for an episode.",
        deep_iterable(and_(ge(1), le(1e8))),
    )
    rician_factor: float | None = setting(
        None,
        "Rician K factor, the direct path's power over the rest; unset means Rayleigh.",
        ge(0),
        le(1e9),
    )
    speed_mps: float | None = setting(
        None,
        "Users' speed in m/s, which correlates fading in time; unset redraws it each step.",
        ge(0),
        le(1e4),
    )
    step_ms: float | None = setting(
        None, "Duration of a step in milliseconds, for moving users; unset means 1.", gt(0), le(1e6)
    )
    allocation: Literal["group", "user"] | None = setting(
        None, "A group deals out its best subcarriers (the default), or users pick theirs in turn."
    )
    required_mbps: float | None = setting(
        None,
        "Rate that a traditional user needs, in Mbit/s; unset means 3, or 0.5 if standard.",
        gt(0),
    )
    ratio: tuple[float, float] = setting(
        (0.05, 1.0), "Range of the compression ratio (rho).", deep_iterable(and_(gt(0), le(1)))
    )
    similarity_weight: float = setting(
        0.7,
        "Weight (w₁) of similarity in a semantic user's QoE; compression has the rest.",
        ge(0),
        le(1),
    )
    similarity_curve: tuple[float, float, float, float] = setting(
        (0.8, 0.1, 0.6, 0.2),
        "Coefficients k, m, b and s of the similarity 1 − exp(−k / (ρ + m) × SNR^(b + sρ)).",
        deep_iterable(and_(ge(0), le(10))),
        supersedes=("similarity_table",),
    )
    similarity_table: str | None = setting(
        None, "CSV file of measured similarities, which replaces that curve."
    )
    load: tuple[float, float] = setting(
        (0.2, 3.0),
        "Range of each group's load, drawn log-uniformly at each step, if contested.",
        _LOADS,
    )
    sensitivity: tuple[float, float] = setting(
        (0.05, 0.6),
        "Range of the content's sensitivity to compression, if contested.",
        deep_iterable(ge(0)),
    )
    uncompressed_subcarriers: float = setting(
        20.0, "Subcarriers that a semantic user needs at ratio 1 and load 1, if contested.", gt(0)
    )
    qoe_memory: float = setting(
        0.9, "Decay factor of the rolling mean QoE that the agents observe.", ge(0), lt(1)
    )
    horizon: int = setting(200, "Number of steps in an episode.", ge(1))

    def __attrs_post_init__(self) -> None:
        if self.step_ms and self.speed_mps is None:
            raise ValueError("'step_ms' matters only for users that have a 'speed_mps'")
        if self.users > self.subcarriers:
            raise ValueError(
                f"{self.users} users need a subcarrier each, and there are {self.subcarriers}"
            )
        for name in ("distance_m", "ratio", "load", "sensitivity"):
            low, high = getattr(self, name)
            if low > high:
                raise ValueError(f"'{name}' must give its lower end first: [{low}, {high}]")

    @cached_property
    def group_means(self) -> Array:
        """[2, users]: the weights that average over each group."""
        sizes = np.array([self.semantic_users, self.traditional_users])
        return np.repeat(np.eye(2) / sizes, sizes, axis=1)

    @property
    def users(self) -> int:
        return self.semantic_users + self.traditional_users

    @property
    def contested(self) -> bool:
        return self.variant == "contested"

    @property
    def spacing_hz(self) -> float:
        return 1e6 * self.bandwidth_mhz / self.subcarriers

    @property
    def required_rate(self) -> float:
        """In bits a second."""
        return 1e6 * (self.required_mbps or _REQUIRED_MBPS[self.variant])
