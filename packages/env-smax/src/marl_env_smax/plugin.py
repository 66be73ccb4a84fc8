"""Registration."""

from importlib.util import find_spec
from pathlib import Path

from marl_core import Component, hookimpl, shipped_files


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "env",
            "smax:",
            "marl_env_smax.env:SmaxEnv",
            "JaxMARL's SMAX battles, as smax:MAP",
            examples=("smax:3m",) if find_spec("jaxmarl") else (),
        ),
        *shipped_files("sweep", Path(__file__).with_name("studies")),
    ]
