"""Runs one task in this process."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from optarena.errors import RunEnded, Skip
from optarena.harness.batch import Batch
from optarena.harness.bench import kernels
from optarena.harness.board import BETWEEN_RUNS
from optarena.harness.books import LIVE, RETURNED, SKIPPED
from optarena.harness.meter import Meter
from optarena.harness.probe import take_probe
from optarena.harness.run import Run
from optarena.harness.stopping import Leash
from optarena.harness.verdict import Records, blank_records, close_books, describe_error
from optarena.harness.watch import Overtime, Watch
from optarena.plan import PROBE, Entry, Task
from optarena.protocols import Floats, Ints, PointwiseInstances


def _attempt(meter: Meter, rows: Ints, optimize: Callable[[], object], watch: Watch) -> float:
    """Call an optimizer, and again for each restart. Returns the seconds, less any compiling."""
    watch.begin(rows.item(0), len(rows))
    while len(rows):
        before = meter.evaluations[rows]
        try:
            with Leash():
                optimize()
        except RunEnded:
            pass
        except (KeyboardInterrupt, Overtime):
            raise
        except BaseException as error:
            for row in rows.tolist():
                meter.fail(row, error)
            if isinstance(error, Skip):
                meter.states[rows] = SKIPPED
        meter.states[rows[meter.states[rows] == LIVE]] = RETURNED
        if not meter.books.rules.restart:
            break
        watch.check()
        spent = meter.evaluations[rows]
        # A start that evaluated nothing would restart for ever.
        again = (meter.states[rows] == RETURNED) & (before < spent) & (spent < meter.case.budget)
        rows = rows[again]
        kernels.restart(meter.bench.box, rows)
    return watch.end()


def _time_each_call(instances: PointwiseInstances, watch: Watch) -> None:
    instances.functions = [watch.timed(function) for function in instances.functions]
    if instances.with_gradient:
        instances.with_gradient = [watch.timed(function) for function in instances.with_gradient]


def optimize(
    meter: Meter, entry: Entry, watch: Watch | None = None, patience: float = math.inf
) -> Floats:
    """Run an optimizer on the rows of a meter. Returns each row's share of the time.

    A one-run optimizer starts no more rows after `patience` seconds, and the result is shorter.
    """
    code, rows = entry.recipe.target.load(), np.arange(len(meter.runs))
    watch = watch or Watch()

    def build() -> Any:
        return entry.recipe.optimizer(code)

    def one_run(row: int) -> float:
        run = Run(meter, row)
        return _attempt(meter, rows[row : row + 1], lambda: build().minimize(run), watch)

    with watch.running():
        if entry.lock_step:
            if watch.timeout < math.inf and isinstance(meter.instances, PointwiseInstances):
                _time_each_call(meter.instances, watch)
            seconds = _attempt(meter, rows, lambda: build().minimize_batch(Batch(meter)), watch)
            shares = np.maximum(meter.evaluations, 1)
            return seconds * shares / float(shares.sum())
        times = []
        for row in rows.tolist():
            times.append(one_run(row))
            if (patience := patience - times[-1]) < 0:
                break
        return np.array(times)


def attempt_task(task: Task, watch: Watch, patience: float = math.inf) -> Records:
    """The records of a task's first runs, or of all of them if there is time.

    A fault within a run becomes an `error` row. One that belongs to no run is raised.
    """
    cell = task.cell
    watch.board.row = BETWEEN_RUNS
    if cell.skip:
        return blank_records(cell.case, task.runs, "skipped", cell.skip)
    if cell.entry.name == PROBE.name:
        return take_probe(cell.case, watch)
    with watch.running():
        meter = Meter(cell.case, task.runs, cell.entry.restart)
    x0 = meter.books.x0.copy()
    seconds = optimize(meter, cell.entry, watch, patience)
    with watch.running():
        watch.begin(BETWEEN_RUNS, len(seconds))  # scoring an answer may call the objective
        records = close_books(meter, x0, seconds)
        watch.end()
    return {name: column[: len(seconds)] for name, column in records.items()}


def run_task(task: Task) -> Records:
    """The records of all of a task's runs. Any fault becomes `error` rows."""
    try:
        return attempt_task(task, Watch())
    except (Exception, SystemExit) as error:
        return blank_records(task.cell.case, task.runs, "error", describe_error(error))
