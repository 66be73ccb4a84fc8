"""Stores tiny runs and a half-finished sweep, which every later release must open.

Run it with a release installed, and commit the archive under that release's commit:

    python tests/released/pin.py tests/released/COMMIT

An archive is never made again. `tests/test_released.py` opens them all.
"""

import os
import re
import shutil
import signal
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import attrs
import numpy as np
import tomli_w

import marl_core
import marl_experiments
from marl_core.plugins.registry import Registry
from marl_core.runtime.trainer import Trainer
from marl_core.toolkit import merged, overridden, read_config

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "packages/env-gym/tests"))

PENDULUM = {"name": "gym:Pendulum-v1", "max_episode_steps": 12}
CARTPOLE = {"name": "gym:CartPole-v1", "max_episode_steps": 12}
MASKED = {"name": "gym:small_tasks:Masked-v0", "max_episode_steps": 7}
SPREAD = {"name": "pettingzoo:mpe2.simple_spread_v4", "kwargs": {"N": 2, "max_cycles": 6}}
STEERED = merged(SPREAD, {"kwargs": {"continuous_actions": True}})
PAID_LATE = {"name": "pettingzoo:small_teams", "kwargs": {"kind": "paid-late"}}
AFEM = {"name": "afem", "reference_refinements": 2, "horizon": 2, "pool": 2, "cache": False}
WIRELESS = {"name": "wireless", "horizon": 7, "subcarriers": 8}
BATTLE = {"name": "battle", "map": "map.toml"}
GRID = [{"name": "fixed-agent", "agent": 1}, {"name": "joint"}, {"name": "discretise", "levels": 2}]
PRIORITISED = {"name": "prioritised", "capacity": 30}

RUNS = {  # name: the learner, the environment, and any other settings
    "sac-pendulum": ("sac", PENDULUM, {"shapers": [{"name": "scale", "factor": 0.1}]}),
    "sac-wireless": ("sac", WIRELESS, {}),
    "ace-pendulum": ("ace", PENDULUM, {"steps": 120}),
    "ppo-cartpole": ("ppo", CARTPOLE, {}),
    "ppo-pendulum": ("ppo", PENDULUM, {}),
    "ppo-masked": ("ppo", MASKED, {}),
    "ppo-late-success": ("ppo", {"name": "gym:small_tasks:LateSuccess-v0"}, {}),
    "mappo-battle": ("mappo", BATTLE, {}),
    "mappo-paid-late": ("mappo", PAID_LATE, {}),
    "asmr-afem": ("asmr", AFEM, {"steps": 20, "learner.rollout_steps": 4}),
    "asmr-dqn-afem": ("asmr-dqn", AFEM, {"steps": 20, "learner.warmup_steps": 4}),
    "pomo-cvrp": ("pomo", {"name": "cvrp", "customers": 5, "min_customers": 4}, {}),
    "co-maddpg-wireless": ("co-maddpg", WIRELESS, {"shapers": [{"name": "coopetition"}]}),
    "maddpg-spread": ("maddpg", STEERED, {"learner.target.name": "qsim-sampled"}),
    "iddpg-wireless": ("iddpg", WIRELESS, {}),
    "dqn-cartpole": ("dqn", CARTPOLE, {"buffer": PRIORITISED}),
    "dqn-masked": ("dqn", MASKED, {}),
    "dqn-wireless": ("dqn", WIRELESS, {"wrappers": GRID}),
    "iql-spread": ("iql", SPREAD, {"learner.batch_size": 2}),
    "vdn-matrix-game": ("vdn", {"name": "matrix-game"}, {}),
    "qmix-battle": ("qmix", {"name": "battle"}, {"steps": 240, "learner.batch_size": 2}),
    "qmix-masked": ("qmix", MASKED, {"learner.batch_size": 2}),
    "qsim-spread": ("qsim", SPREAD, {"learner.batch_size": 2}),
    "qsim-neighbourhood-spread": (
        "qsim",
        SPREAD,
        {"learner": {"batch_size": 2, "target": {"name": "qsim-neighbourhood", "width": 4}}},
    ),
}


def config_of(learner, env, more):
    small = dict(Registry().find("learner", learner).load().check_settings[0])
    small.pop("target", None)
    small |= {"rollout_steps": 16, "batch_size": 8} if "rollout_steps" in small else {}
    config = {
        "steps": 80,
        "copies": 2,
        "log_every": 10,
        "eval": {"every": 30, "episodes": 2},
        "env": env,
        "learner": small | {"name": learner},
    }
    return overridden(config, more)


def interrupted(config, out):
    """Ctrl-C comes two thirds of the way through."""
    advance = Trainer.advance

    def advance_then_signal(trainer):
        before = trainer.step
        advance(trainer)
        if before < 2 * config["steps"] // 3 <= trainer.step:
            signal.raise_signal(signal.SIGINT)

    with patch.object(Trainer, "advance", advance_then_signal), suppress(marl_core.Interrupted):
        marl_core.run(config, out=out, progress=False)
    assert marl_core.read_run(out).result.status == "interrupted", out


def save_actions(folder, env_name):
    """The first tables of three episodes, with the actions that the run's policy takes in them."""
    policy, arrays = marl_core.load_policy(folder), {}
    act = type(policy).act

    def noted(self, table, memory, rng):
        actions, next_memory = act(self, table, memory, rng)
        if (time := sum(key.endswith("/action") for key in arrays)) < 4:
            columns = attrs.asdict(table) | {"action": actions}
            columns |= {f"shared/{name}": data for name, data in columns.pop("shared").items()}
            arrays.update({f"{time}/{k}": v for k, v in columns.items() if v is not None})
        return actions, next_memory

    with patch.object(type(policy), "act", noted):
        marl_core.evaluate(folder, env=env_name, episodes=3)
    np.savez(Path("actions", f"{folder.name}.npz"), **arrays)


def half_finished_sweep():
    """Of its six runs, three have finished, one was interrupted and two have not started."""
    table = config_of("ppo", BATTLE, {"sweep": {"seed": [0, 1, 2], "learner.epochs": [1, 2]}})
    Path("sweep.toml").write_text(tomli_w.dumps(table))
    *_, stopped, second, third = marl_experiments.sweep("sweep.toml", "sweep", reports=False).runs
    config = read_config(stopped.folder / "config.toml")
    for run in (stopped, second, third):
        shutil.rmtree(run.folder)
    interrupted(config, stopped.folder)
    shutil.rmtree("sweep/logs")  # they hold absolute paths


def main(archive):
    os.environ |= {"MARL_REPORT": "0", "MARL_TENSORBOARD": "0"}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        manual = (ROOT / "docs/reference/battle.md").read_text()
        Path("map.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
        Path("actions").mkdir()
        for name, recipe in RUNS.items():
            config = config_of(*recipe)
            marl_core.run(config, out=f"runs/{name}-finished", progress=False)
            interrupted(config | {"seed": 1}, f"runs/{name}-interrupted")
        tuned = Path("runs/sac-tuned-and-extended-finished")
        quick = {"steps": 30, "settings": {"eval.episodes": 2}, "progress": False}
        marl_core.run(init_from="runs/sac-pendulum-finished", out=tuned, **quick)
        marl_core.resume(tuned, steps=50, progress=False)
        for folder in Path("runs").iterdir():
            save_actions(folder, marl_core.read_run(folder).result.env)
        half_finished_sweep()
        shutil.make_archive(str(archive), "xztar", owner="root", group="root")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
