"""Choosing a subcommand, and turning errors into exit statuses."""

import io
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib import metadata

import cyclopts

from marl_core.cli import commands, streams
from marl_core.contracts.errors import Stopped, UsageError
from marl_core.plugins.registry import Registry
from marl_core.runtime.terminal import stderr

USAGE_ERROR = 2

_COMMANDS: dict[str, Callable[..., int | None]] = {
    "list": commands.list_,
    "describe": commands.describe,
    "run": commands.run,
    "resume": commands.resume,
    "eval": commands.evaluate,
    "check": commands.check,
    "matrix": commands.matrix,
    "new": commands.new,
}


class _Notices(logging.Handler):
    """Warnings go through the console, so that they appear above a live bar. Each shows once."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._shown:
            self._shown.add(message)
            stderr.print(f"warning: {message}", style="yellow")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit status. Without `arguments`, it is the process's own."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    as_json = any(word.lower() in ("--json", "--json=true") for word in words)
    owns_output = as_json and arguments is None
    if arguments is None:
        streams.outlast_readers()
    if owns_output:
        streams.reserve_stdout()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a narrow encoding may lack γ, or a user's name
        sys.stdout.reconfigure(errors="backslashreplace")
    notices = _Notices()
    logging.root.addHandler(notices)
    try:
        with streams.only_json() if as_json else nullcontext():
            return int(build_app(words)(words) or 0)
    except (UsageError, cyclopts.CycloptsError) as error:
        stderr.print(f"error: {error}", style="red")
        return USAGE_ERROR
    except KeyboardInterrupt as stop:
        is_run = not {"run", "resume"}.isdisjoint(words[:1])
        stderr.print(
            "Stopped." + " The run keeps its latest checkpoint, for `marl-core resume`." * is_run
        )
        return 128 + (stop.signal_number if isinstance(stop, Stopped) else signal.SIGINT)
    finally:
        logging.root.removeHandler(notices)
        if owns_output:
            sys.stdout = sys.stderr  # for whatever prints as the process ends


def build_app(arguments: Sequence[str]) -> cyclopts.App:
    """Of the plugins' commands, only the one that the arguments ask for is imported."""
    app = cyclopts.App(
        name="marl-core",
        help="Reinforcement learning with one or many agents, from plugins.",
        version=lambda: metadata.version("marl-core"),
        default_parameter=cyclopts.Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    for order, (name, function) in enumerate(_COMMANDS.items()):
        app.command(function, name=name, sort_key=order)
    asked = arguments[0] if arguments else ""
    if asked not in _COMMANDS:
        registry = Registry()
        for name, component in {c.name: c for c in registry.of_kind("command")}.items():
            if name == asked:
                app.command(registry.find("command", name).load(), name=name)
            elif name not in _COMMANDS and not name.startswith(
                "-"
            ):  # only its summary is needed, so nothing is imported
                app.command(cyclopts.App(name=name, help=component.summary))
    return app
