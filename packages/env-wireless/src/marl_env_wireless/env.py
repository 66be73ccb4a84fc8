"""The environment: a copy is one cell, with the semantic leader's row and then the follower's."""

import math
import zlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box

from marl_core import (
    Array,
    EnvSpec,
    Observation,
    State,
    Step,
    UsageError,
    check_actions,
    require_memory,
    team_table,
)
from marl_env_wireless import allocation, channel, quality
from marl_env_wireless.config import WirelessSettings

METRICS = ("qoe_system", "qoe_semantic", "qoe_traditional", "fairness", "rate_satisfaction")
SIGNALS = ("qoe", "qoe_system")
_PER_NEPER = 0.5 / math.log(10)


class WirelessEnv:
    """The environment `wireless`, in which two agents share a cell's spectrum and power."""

    Settings = WirelessSettings
    check_settings = (
        {"horizon": 7, "subcarriers": 8, "traditional_users": 2},
        {"horizon": 5, "subcarriers": 1_500, "variant": "standard"},
        {"horizon": 5, "subcarriers": 8, "rician_factor": 3, "speed_mps": 9, "allocation": "user"},
    )
    frame_rate = 2.0

    def __init__(self, settings: WirelessSettings, copies: int) -> None:
        self.settings, users, subcarriers = settings, settings.users, settings.subcarriers
        self.similarity: quality.Similarity = partial(quality.similarity_curve, settings)
        self.file_digest = 0
        if settings.similarity_table is not None:
            from marl_env_wireless.similarity_files import SimilarityTable  # scipy is slow

            self.similarity = table = SimilarityTable(
                Path(settings.similarity_table), settings.ratio
            )
            self.file_digest = zlib.crc32(table.numbers.tobytes())
        require_memory(
            (16 if settings.speed_mps is None else 500) * copies * users * subcarriers,
            f"Simulating {copies:,} cells",
            "`copies` or `eval.copies`",
        )
        self._cells: dict[str, Array] = {
            "seed": np.zeros(copies, np.int64),
            "time": np.zeros(copies, np.int64),
            "rolling_qoe": np.zeros((copies, 2)),
            "share": np.zeros((copies, 2)),
            "totals": np.zeros((copies, len(METRICS))),
            "holder": np.zeros((copies, subcarriers), np.int64),
            "qoe": np.zeros((copies, users)),
        }
        self.spec = EnvSpec(
            observation=Box(-np.inf, np.inf, (subcarriers + 4,), np.float32),
            action=Box(0, 1, (3,), np.float32),
            team=2,
            horizon=settings.horizon,
            signals=SIGNALS,
            metrics=METRICS,
            score="qoe_system",
            score_meaning="The system QoE is the users' mean quality of experience, from 0 to 1.",
            baselines=("random", "equal-allocation"),
            shaper="coopetition",
        )

    def reset(self, seeds: Mapping[int, int]) -> Observation:
        cells, copies = self._cells, list(seeds)
        for array in cells.values():
            array[copies] = 0
        cells["seed"][copies], cells["holder"][copies] = list(seeds.values()), allocation.FREE
        cells["rolling_qoe"][copies] = cells["share"][copies] = channel.NEUTRAL
        return self._look()

    def step(self, actions: Array) -> Step:
        check_actions(self.spec, self._observation, actions)
        settings, cells, running = self.settings, self._cells, self._observation.running
        asked = np.where(running[:, None, None], actions.reshape(-1, 2, 3).astype(float), 0)
        counts = allocation.subcarrier_counts(settings, asked[..., 0])
        holder = allocation.holders(settings, self._group_gain, counts, self.now.gain)
        power = allocation.within_budget(asked[:, None, :, 1])
        ratio = allocation.compression_ratio(settings, asked[:, 0, 2:])
        service = quality.serve(settings, self.similarity, self.now, holder, power, ratio)

        by_group = service.semantic[:, 0, 0], service.traditional[:, 0]
        by_user = np.hstack(by_group)
        weights = np.array([settings.semantic_users, settings.traditional_users]) / settings.users
        # No matrix product, whose rounding would depend on the number of copies.
        qoe = np.column_stack([group.mean(axis=1) for group in by_group])
        system, satisfied = by_user.mean(axis=1), (service.rate_share[:, 0] >= 1).mean(axis=1)
        measured = np.column_stack([system, qoe, quality.jain_fairness(by_user), satisfied])
        latest = {
            "time": cells["time"] + 1,
            "rolling_qoe": qoe + settings.qoe_memory * (cells["rolling_qoe"] - qoe),
            "share": counts / settings.subcarriers,
            "totals": cells["totals"] + measured,
            "holder": holder,
            "qoe": by_user,
        }
        moved = slice(None) if running.all() else running
        for name, values in latest.items():
            cells[name][moved] = values[moved]

        after = self._look()
        means = cells["totals"] / cells["time"][:, None]
        return Step(
            observation=after,
            parent=np.arange(len(actions)),
            reward=(qoe * weights * running[:, None]).ravel(),  # the two add up to the system's QoE
            terminated=np.zeros_like(running),
            truncated=running & ~after.running,
            signals={"qoe": qoe.ravel(), "qoe_system": system},  # [rows] and [copies]
            metrics=dict(zip(METRICS, means.T, strict=True)),
        )

    def _look(self) -> Observation:
        """Bring `now`, which an oracle reads too, and the table up to each copy's time."""
        settings, cells = self.settings, self._cells
        self.now = channel.draw(settings, cells["seed"], cells["time"])
        self._group_gain = channel.group_gains(settings, self.now.gain)

        features = np.empty((len(self.now.gain), 2, settings.subcarriers + 4), np.float32)
        features[..., :-4] = np.log(self._group_gain + 1e-30) * _PER_NEPER - 1.5  # (dB − 30) / 20
        features[..., -4] = cells["rolling_qoe"]
        features[:, 0, -3], features[:, 1, -3] = self.now.sensitivity, channel.NEUTRAL
        features[..., -2], features[..., -1] = cells["share"], self.now.load
        self._observation = team_table(features, cells["time"] < settings.horizon)
        return self._observation

    def draw(self, copy: int) -> Array:
        from marl_env_wireless.pictures import spectrum_picture  # matplotlib is slow to import

        holder, qoe, time = (self._cells[name][copy] for name in ("holder", "qoe", "time"))
        return spectrum_picture(holder, qoe, self.settings.semantic_users, int(time))

    def state(self) -> State:
        return {"cells": {k: v.copy() for k, v in self._cells.items()}, "table": self.file_digest}

    def restore(self, state: State) -> None:
        if state["table"] != self.file_digest:
            raise UsageError(
                f"{self.settings.similarity_table} has changed since the run began. "
                "Put it back, or start a new run with --init-from."
            )
        self._cells = dict(state["cells"])
        self._look()
