"""Showing a run as it goes: a live bar on a terminal, plain lines anywhere else."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import rich.progress

from marl_core.config.schema import RunConfig
from marl_core.runtime.terminal import number, stderr

BAR_SECONDS = 0.2
LINE_SECONDS = 30.0


class Progress:
    """Writes to standard error, unless it is told to be quiet."""

    def __init__(self, visible: bool) -> None:
        self._visible = visible
        self._bar: rich.progress.Progress | None = None
        self._first_step = self._total = 0
        self._started = self._shown = time.monotonic()
        self._score = ""

    @contextmanager
    def showing(self, config: RunConfig, folder: Path, step: int) -> Iterator[None]:
        self._first_step, self._total = step, config.steps
        self._started = self._shown = time.monotonic()
        if self._visible:
            origin = f"from step {step:,} to" if step else "for"
            stderr.print(
                f"Training {config.learner.name} on {config.env.name} {origin} "
                f"{config.steps:,} steps, seed {config.seed}, in {folder}"
            )
        if not (self._visible and stderr.is_interactive):
            yield
            return
        text = rich.progress.TextColumn("{task.description}", markup=False)
        bar = rich.progress.BarColumn(bar_width=None)
        self._bar = rich.progress.Progress(bar, text, console=stderr, auto_refresh=False)
        self._bar.add_task(self._status(step), total=self._total, completed=step)
        with self._bar:
            yield

    def advance(self, step: int) -> None:
        wait = BAR_SECONDS if self._bar else LINE_SECONDS
        if self._visible and time.monotonic() - self._shown >= wait:
            self._show(step)

    def report(self, line: Mapping[str, float], score: str) -> None:
        if self._visible and (value := line.get(f"eval/{score}")) is not None:
            self._score = f"{score} {number(value)}"
            step = int(line["step"])
            if self._bar:
                stderr.print(f"  step {step:>{len(f'{self._total:,}')},}  {self._score}")
            self._show(step)

    def _show(self, step: int) -> None:
        self._shown = time.monotonic()
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=step, description=self._status(step), refresh=True)
        else:
            stderr.print(self._status(step))

    def _status(self, step: int) -> str:
        parts = [f"{step:,}/{self._total:,}"]
        if step > self._first_step:
            rate = (step - self._first_step) / max(time.monotonic() - self._started, 1e-9)
            left = timedelta(seconds=round(max(self._total - step, 0) / rate))
            parts += [f"{rate:,.0f} steps/s", f"{left} left"]
        return "  ".join([*parts, self._score]).rstrip()
