"""Registration."""

from pathlib import Path

from marl_core import Component, hookimpl

PRESETS = {
    "asmr-demo": "A short training that beats uniform refinement",
    "asmr-squared": "For the least squared error at a given size",
    "asmr-laplace": "Likewise, on Laplace problems",
    "asmr-elasticity": "Likewise, on elasticity",
    "asmr-shipped": "Trains the policy asmr-poisson",
    "asmr-dqn-poisson": "asmr-dqn on Poisson problems",
    "asmr-paper": "The ASMR++ authors' settings, for a GPU",
}


@hookimpl
def marl_components() -> list[Component]:
    here = Path(__file__).parent
    return [
        *(
            Component("preset", name, here / "presets" / f"{name}.toml", text)
            for name, text in PRESETS.items()
        ),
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
