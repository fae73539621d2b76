"""Runs one task in this process."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from optarena.errors import RunEnded, Skip
from optarena.harness import accounting
from optarena.harness.batch import Batch
from optarena.harness.deadline import BETWEEN_RUNS
from optarena.harness.faults import (
    SharedFault,
    batch_suspects,
    is_out_of_memory,
    objective_suspects,
)
from optarena.harness.meter import Meter
from optarena.harness.probe import take_probe
from optarena.harness.recording import Records, blank_records, describe_error, finalize
from optarena.harness.run import Run
from optarena.harness.state import LIVE, RETURNED, SKIPPED
from optarena.harness.stopping import StopGuard
from optarena.harness.timeouts import RunTimeout, RunTimer
from optarena.plan.model import PROBE, Entry, Task
from optarena.problem.protocols import PointwiseInstances
from optarena.typing import Floats, Ints


@contextmanager
def same_working_folder() -> Iterator[None]:
    """Go back to the working folder afterwards, if it can still be entered."""
    folder = Path.cwd()
    try:
        yield
    finally:
        with suppress(OSError):
            os.chdir(folder)


def _run_with_restarts(
    meter: Meter, rows: Ints, start: Callable[[], object], timer: RunTimer
) -> tuple[float, BaseException | None]:
    """Call an optimizer, and again for each restart.

    Returns the seconds, less any compiling, and the exception that it raised, if any.
    """
    timer.begin(rows.item(0) if len(rows) == 1 else BETWEEN_RUNS)
    while len(rows):
        before = meter.evaluations[rows]
        try:
            with StopGuard():
                start()
        except RunEnded:
            pass
        except (KeyboardInterrupt, RunTimeout):
            raise
        except BaseException as error:
            for row in rows.tolist():
                meter.evaluator.fail(row, error)
            if isinstance(error, Skip):
                meter.statuses[rows] = SKIPPED
            return timer.end(), error
        meter.statuses[rows[meter.statuses[rows] == LIVE]] = RETURNED
        if not meter.state.rules.restart:
            break
        timer.check()
        spent = meter.evaluations[rows]
        # A start that evaluated nothing would restart for ever.
        again = (meter.statuses[rows] == RETURNED) & (before < spent) & (spent < meter.case.budget)
        rows = rows[again]
        accounting.restart(meter.evaluator.handle, rows)
    return timer.end(), None


def _time_scoring(meter: Meter, timer: RunTimer) -> None:
    """Start the clock for scoring, which may make more calls than a run does, or slower ones.

    Each call for one point gets a run's time. Vectorized calls get the time that a run would have
    for as many points as one row's scores can take.
    """
    instances, case, multiple = meter.instances, meter.case, 1.0
    if timer.timeout < math.inf:
        if instances.scores:
            instances.scores = [timer.timed_afresh(score) for score in instances.scores]
        if isinstance(instances, PointwiseInstances):
            instances.functions = [timer.timed_afresh(f) for f in instances.functions]
        elif case.noisy is not False:
            most_points = case.score_draws * len(meter.state.checkpoints)
            multiple = max(multiple, most_points / case.budget)
    timer.begin(BETWEEN_RUNS, multiple)


def _in_lock_step(
    meter: Meter, build: Callable[[], Any], timer: RunTimer
) -> tuple[Floats, list[int]]:
    instances = meter.instances
    if timer.timeout < math.inf and isinstance(instances, PointwiseInstances):
        instances.functions = [timer.timed(f, row) for row, f in enumerate(instances.functions)]
        if functions := instances.with_gradient:
            instances.with_gradient = [timer.timed(f, row) for row, f in enumerate(functions)]
    batch, rows = Batch(meter), np.arange(len(meter.runs))
    seconds, raised = _run_with_restarts(meter, rows, lambda: build().minimize_batch(batch), timer)
    shares = np.maximum(meter.evaluations, 1)
    return seconds * shares / float(shares.sum()), batch_suspects(meter, raised)


def _one_at_a_time(
    meter: Meter, build: Callable[[], Any], timer: RunTimer, patience: float
) -> tuple[Floats, list[int]]:
    def one_run(row: int) -> float:
        run = Run(meter, row)
        return _run_with_restarts(meter, np.array([row]), lambda: build().minimize(run), timer)[0]

    times = []
    for row in range(len(meter.runs)):
        with same_working_folder() if len(meter.runs) > 1 else nullcontext():
            times.append(one_run(row))
        if is_out_of_memory(meter.errors.get(row)):
            return np.array(times), [row]
        patience -= times[-1]
        if patience < 0:
            break
    return np.array(times), []


def optimize(
    meter: Meter, entry: Entry, timer: RunTimer, patience: float = math.inf
) -> tuple[Floats, list[int]]:
    """Run an optimizer. Returns each row's seconds, and the rows that might not fail if run alone.

    A one-run optimizer starts no more rows after `patience` seconds, or once memory has run out,
    and there are then fewer times than rows.
    """
    code = entry.factory.target.load()

    def build() -> Any:
        return entry.factory.optimizer(code)

    with timer.running():
        if entry.lock_step:
            return _in_lock_step(meter, build, timer)
        return _one_at_a_time(meter, build, timer, patience)


def attempt_task(
    task: Task, timer: RunTimer, patience: float = math.inf, can_repeat: bool = False
) -> Records:
    """The records of a task's first runs, or of all of them if there is time.

    A fault within a run becomes an `error` row. One that belongs to no run is raised. If the caller
    `can_repeat` the runs in smaller tasks, a fault that a run might not meet alone raises
    `SharedFault`.
    """
    cell = task.cell
    timer.progress.row = BETWEEN_RUNS
    if cell.skip:
        return blank_records(cell.case, task.runs, "skipped", cell.skip)
    if cell.entry.name == PROBE.name:
        return take_probe(cell.case, timer)
    with timer.running():
        meter = Meter(cell.case, task.runs, cell.entry.restart)

    def raise_if_shared(suspects: list[int]) -> None:
        timer.progress.out_of_memory = any(map(is_out_of_memory, meter.errors.values()))
        if suspects and can_repeat and len(task.runs) > 1:
            raise SharedFault(suspects)

    x0 = meter.state.x0.copy()
    seconds, suspects = optimize(meter, cell.entry, timer, patience)
    raise_if_shared(suspects)
    failed_before = set(meter.errors)
    with timer.running():
        _time_scoring(meter, timer)
        records = finalize(meter, x0, seconds)
        timer.end()
    raise_if_shared([row for row in objective_suspects(meter) if row not in failed_before])
    return {name: column[: len(seconds)] for name, column in records.items()}


def run_task(task: Task) -> Records:
    """The records of a task, run once as it is. A fault that its runs share fails them all."""
    try:
        return attempt_task(task, RunTimer())
    except (Exception, SystemExit) as error:
        return blank_records(task.cell.case, task.runs, "error", describe_error(error))
