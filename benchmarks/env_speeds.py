"""Our simulators' steps, beside plainer ways to take them."""

import importlib
import runpy
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import Contest

from marl_core import Array, make_env, random_actions

_SECONDS = 1.5
_PLAIN_WIRELESS = Path(__file__).parents[1] / "packages/env-wireless/tests/wireless_loop.py"


def _rate(work: Callable[[], int]) -> float:
    """`work` says how much it did. Its first call loads compiled code, and isn't timed."""
    work()
    done, start = 0, time.process_time()
    while time.process_time() < start + _SECONDS:
        done += work()
    return done / (time.process_time() - start)


def battle_rate(name: str, copies: int = 32) -> float:
    """Choosing random actions and restarting battles count."""
    env, rng = make_env("battle", copies, {"map": name}), np.random.default_rng(0)
    table = env.reset({copy: copy for copy in range(copies)})

    def step() -> int:
        nonlocal table
        table = env.step(random_actions(env.spec, table, rng)).observation
        if ended := np.flatnonzero(~table.running).tolist():
            table = env.reset({copy: int(rng.integers(2**31)) for copy in ended})
        return copies

    return _rate(step)


def spread_rate() -> float:
    task = importlib.import_module("mpe2.simple_spread_v4").parallel_env()
    rng = np.random.default_rng(0)

    def step() -> int:
        if not getattr(task, "agents", None):
            task.reset(seed=0)
        task.step(dict(zip(task.agents, rng.integers(5, size=3).tolist(), strict=True)))
        return 1

    return _rate(step)


def wireless_rate(copies: int = 256) -> float:
    env = make_env("wireless", copies)
    actions = np.random.default_rng(0).random((200, 2 * copies, 3), np.float32)

    def episode() -> int:
        env.reset({copy: copy for copy in range(copies)})
        for action in actions:
            env.step(action)
        return copies * len(actions)

    return _rate(episode)


def wireless_loop_rate() -> float:
    """The tests' plain model. It draws a channel and observes it too, but keeps no metrics."""
    from marl_env_wireless import WirelessSettings, channel

    plain_step, rng = runpy.run_path(str(_PLAIN_WIRELESS))["plain_step"], np.random.default_rng(0)
    cell, zero = WirelessSettings(), np.zeros(1, int)
    (least, most), mean_gain = cell.load, channel.draw(cell, zero, zero).gain[0].mean(axis=1)

    def step() -> int:
        gain = [rng.exponential(mean, cell.subcarriers) for mean in mean_gain]
        for group in (gain[: cell.semantic_users], gain[cell.semantic_users :]):
            np.log10(np.mean(group, axis=0))
        load, action = (least * (most / least) ** rng.random(2)).tolist(), rng.random((2, 3))
        gains = [row.tolist() for row in gain]
        plain_step(cell, gains, load, rng.uniform(*cell.sensitivity), action.tolist())
        return 1

    return _rate(step)


def mesh_rate(timed: str, size: int = 1_500) -> float:
    """Of the "step" that reaches about that size, or of a "bare" solve on its mesh."""
    import skfem
    from skfem.models.poisson import laplace, unit_load

    from marl_env_afem.graphs import RESIDUAL

    env: Any = make_env("afem", 1, {"horizon": 20})
    seconds = []
    for seed in [*range(10)] * 3:
        table = env.reset({0: seed})
        while len(table.copy) < 0.7 * size:
            residual = table.features[:, RESIDUAL]
            marks: Array = residual >= np.quantile(residual, 0.85 * (len(residual) > 200))
            started = time.process_time()
            table = env.step(marks.astype(int)).observation
        mesh, stepped = env.episode(0).solution.mesh, time.process_time()
        grid = skfem.MeshTri(mesh.points.T.copy(), mesh.triangles.T.copy())
        basis = skfem.Basis(grid, skfem.ElementTriP1())
        matrix, right, fixed = laplace.assemble(basis), unit_load.assemble(basis), basis.get_dofs()
        skfem.solve(*skfem.condense(matrix, right, D=fixed))
        spans = {"step": stepped - started, "bare": time.process_time() - stepped}
        seconds.append(spans[timed])
    return 1 / statistics.median(seconds)


def contests() -> Iterator[Contest]:
    step, bare = (partial(mesh_rate, timed) for timed in ("step", "bare"))
    yield Contest("`afem` at about 1,500 elements, steps", step, "a scikit-fem solve", bare)
    yield Contest(
        "`wireless`, 256 copies, steps", wireless_rate, "a loop over users", wireless_loop_rate
    )
    for name in ("3m", "8m", "2c_vs_64zg"):
        job = f"`battle` on `{name}`, 32 copies, steps"
        yield Contest(job, partial(battle_rate, name), "simple_spread", spread_rate)
