"""Progress on standard error: a bar with time left on a terminal, and plain lines otherwise."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from optarena.execution.scheduler import Executor
    from optarena.plan.model import Cell, Entry
    from optarena.plan.workload import Workload

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_ESTIMATES = 0.2


@dataclass
class _Work:
    """One optimizer's work, in guessed seconds, and what the finished part really took."""

    planned: float = 0.0
    finished: float = 0.0
    seconds: float = 0.0


class Progress:
    """Counts runs. The time left goes by each optimizer's own pace, as paces differ widely."""

    def __init__(self, workload: Workload, executor: Executor) -> None:
        self._executor = executor
        self.total, self.done = sum(map(len, workload.values())), 0
        self._work_of: defaultdict[Entry, _Work] = defaultdict(_Work)
        for cell, runs in workload.items():
            self._work_of[cell.entry].planned += cell.seconds_per_run * len(runs)
        self._shown = time.monotonic()
        self._bar: Any = None
        # Runs in this process get no bar, since a debugger may need the terminal.
        if executor.workers and sys.stderr.isatty():
            self._start_bar()

    def _start_bar(self) -> None:
        from rich import progress
        from rich.console import Console

        text = progress.TextColumn("{task.description}", markup=False)
        columns = progress.BarColumn(), progress.TimeElapsedColumn(), text
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        self._line = self._bar.add_task(f"0 of {self.total:,} runs", total=1.0)
        self._bar.start()

    def _seconds(self) -> tuple[float, float]:
        """The seconds of work that are done, and those that are left. Compiling is neither."""
        works = self._work_of.values()
        spent = sum(work.seconds for work in works)
        left = sum(
            (each.planned - each.finished) * (each.seconds / each.finished if each.finished else 1)
            for each in works
        )
        return spent, min(max(left, 0.0), 1e9)

    def advance(self, cell: Cell, runs: int, seconds: float) -> None:
        """Count a cell's runs that have finished, which took `seconds` in all."""
        work, now = self._work_of[cell.entry], time.monotonic()
        work.finished += cell.seconds_per_run * runs
        work.seconds += seconds
        self.done += runs
        pause = _SECONDS_BETWEEN_ESTIMATES if self._bar else _SECONDS_BETWEEN_LINES
        if now - self._shown < pause:
            return
        self._shown, (spent, left) = now, self._seconds()
        wait = timedelta(seconds=round(left / max(self._executor.workers, 1)))
        status = f"{self.done:,} of {self.total:,} runs, about {wait} left"
        if self._bar:
            self._bar.update(self._line, completed=spent / (spent + left or 1), description=status)
        else:
            click.echo(status, err=True)

    def close(self) -> None:
        """Take the bar away."""
        if self._bar:
            self._bar.stop()
