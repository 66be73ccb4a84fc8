"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl, shipped_files


@hookimpl
def marl_components() -> list[Component]:
    here = Path(__file__).parent
    return [
        *shipped_files("preset", Path(__file__).with_name("presets")),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
        Component(
            "policy",
            "asmr-poisson",
            here / "policies" / "poisson.safetensors",
            "Trained on Poisson problems of many kinds",
        ),
        Component(
            "learner", "asmr", "marl_algo_asmr.asmr:Asmr", "PPO on a message-passing network"
        ),
        Component(
            "learner",
            "asmr-dqn",
            "marl_algo_asmr.asmr_dqn:AsmrDqn",
            "Double dueling DQN on a message-passing network",
        ),
    ]
