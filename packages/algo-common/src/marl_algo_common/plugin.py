"""Registration."""

from marl_core import Component, hookimpl


@hookimpl
def marl_components() -> list[Component]:
    return [
        Component(
            "buffer",
            "replay",
            "marl_algo_common.replay:Replay",
            "Uniform replay of the latest transitions",
        ),
        Component(
            "command",
            "export",
            "marl_algo_common.exporting:command",
            "Write a trained policy as an ONNX file.",
        ),
    ]
