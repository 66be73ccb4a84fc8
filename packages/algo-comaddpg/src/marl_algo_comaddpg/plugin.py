"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl, shipped_files


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "learner",
            "co-maddpg",
            "marl_algo_comaddpg.comaddpg:CoMaddpg",
            "MADDPG in which the leader learns against updated followers",
        ),
        *shipped_files("preset", Path(__file__).with_name("presets")),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
    ]
