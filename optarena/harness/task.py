"""Runs one task in this process."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import event

from optarena.errors import RunEnded, Skip
from optarena.harness.batch import Batch
from optarena.harness.bench import kernels
from optarena.harness.books import LIVE, RETURNED, SKIPPED
from optarena.harness.meter import Meter
from optarena.harness.run import Run
from optarena.harness.verdict import Records, blank_records, close_books, describe_error
from optarena.plan import Entry, Task
from optarena.protocols import Floats, Ints


def _attempt(meter: Meter, rows: Ints, optimize: Callable[[], object]) -> float:
    """Call an optimizer, and again for each restart. Returns the seconds, less any compiling."""
    started, compiling = time.perf_counter(), event.TimingListener()
    with event.install_listener("numba:compiler_lock", compiling):
        while len(rows):
            before = meter.evaluations[rows]
            try:
                optimize()
            except RunEnded:
                pass
            except (Exception, SystemExit) as error:
                for row in rows.tolist():
                    meter.fail(row, error)
                if isinstance(error, Skip):
                    meter.states[rows] = SKIPPED
            meter.states[rows[meter.states[rows] == LIVE]] = RETURNED
            if not meter.books.rules.restart:
                break
            spent = meter.evaluations[rows]
            # A start that evaluated nothing would restart for ever.
            again = (
                (meter.states[rows] == RETURNED) & (before < spent) & (spent < meter.case.budget)
            )
            rows = rows[again]
            kernels.restart(meter.bench.box, rows)
    return time.perf_counter() - started - (compiling.duration if compiling.done else 0.0)


def optimize(meter: Meter, entry: Entry) -> Floats:
    """Run an optimizer on every row of a meter. Returns each row's share of the time."""
    code, rows = entry.recipe.target.load(), np.arange(len(meter.runs))

    def build() -> Any:
        return entry.recipe.optimizer(code)

    if entry.lock_step:
        seconds = _attempt(meter, rows, lambda: build().minimize_batch(Batch(meter)))
        shares = np.maximum(meter.evaluations, 1)
        return seconds * shares / float(shares.sum())

    def one_run(row: int) -> float:
        run = Run(meter, row)
        return _attempt(meter, rows[row : row + 1], lambda: build().minimize(run))

    return np.array([one_run(row) for row in rows.tolist()])


def run_task(task: Task) -> Records:
    """The records of a task's runs. A fault in an optimizer or problem becomes `error` rows."""
    cell = task.cell
    if cell.skip:
        return blank_records(cell.case, task.runs, "skipped", cell.skip)
    try:
        meter = Meter(cell.case, task.runs, cell.entry.restart)
        x0 = meter.books.x0.copy()
        return close_books(meter, x0, optimize(meter, cell.entry))
    except (Exception, SystemExit) as error:
        return blank_records(cell.case, task.runs, "error", describe_error(error))
