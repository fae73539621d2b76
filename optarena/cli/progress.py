"""Progress on standard error: a bar with time left on a terminal, and plain lines otherwise."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(total: float) -> Iterator[Callable[[float, str], None]]:
    """Yields `advance(amount, status)`, where the amounts add up to `total`."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn()
    times = TimeElapsedColumn(), TimeRemainingColumn(), TextColumn("left")
    quiet = not console.is_terminal
    bar = Progress(*columns, *times, console=console, transient=True, disable=quiet)
    task, printed = bar.add_task("starting", total=total), time.monotonic()

    def advance(amount: float, status: str) -> None:
        nonlocal printed
        bar.update(task, advance=amount, description=status)
        if quiet and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
            printed = time.monotonic()
            console.out(f"{bar.tasks[0].percentage:3.0f}%  {status}", highlight=False)

    if quiet:
        yield advance
    else:
        with bar:
            yield advance
