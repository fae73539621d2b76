"""Feeds tasks to an executor, and sends again the runs that a fault or a slow task left over.

A fault that cannot be traced to one run makes no row. The task is split and run again, down to
single runs, and since runs repeat exactly each gets the row that it has alone.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple, Protocol

from optarena.execution.outcome import Outcome, TaskFailure
from optarena.harness.recording import Records, blank_records
from optarena.plan.model import Plan, Task
from optarena.plan.workload import pieces

_FEW_RUNS = 32
"""With at most this many suspects, each is run alone without trying smaller batches first."""


class Executor(Protocol):
    """Runs tasks somewhere."""

    def prepare(self, plan: Plan) -> None:
        """Get ready for a plan's tasks, or refuse it."""

    @property
    def workers(self) -> int:
        """How many tasks can run at once; 0 for the calling process."""

    def submit(self, task: Task) -> Future[Outcome]:
        """Start a task."""

    def release(self) -> None:
        """No more tasks are coming: abandon any that are running, and let the workers go."""

    def close(self) -> None:
        """Wait until the workers have gone."""


class Finished(NamedTuple):
    """An attempt's outcome, and the records of the runs that it finished, if there are any."""

    task: Task
    records: Records | None
    outcome: Outcome


def _split(runs: Sequence[int], suspects: Sequence[int]) -> list[Sequence[int]]:
    """Small groups of the suspect rows' runs, and two groups of the others.

    With groups of the square root, one faulty run in a thousand costs some sixty tasks. If all are
    faulty it costs 3% more tasks than runs, where halving would cost twice as many. The others are
    halved because their own number may be the cause, as when each run leaks memory.
    """
    rows = set(suspects or range(len(runs)))
    suspected = [run for row, run in enumerate(runs) if row in rows]
    others = [run for row, run in enumerate(runs) if row not in rows]
    size = 1 if len(suspected) <= _FEW_RUNS else math.isqrt(len(suspected))
    return [*pieces(suspected, size), *pieces(others, math.ceil(len(others) / 2))]


def _failed_records(task: Task, task_failure: TaskFailure, timeout: float | None) -> Records:
    records = blank_records(task.cell.case, task.runs, task_failure.status, task_failure.message)
    if task_failure.status == "timeout":
        records["message"][:] = f"the run outlasted the timeout of {timeout:g} s"
        records["seconds"][:] = timeout
    return records


def _settle(
    task: Task, outcome: Outcome, timeout: float | None
) -> tuple[Finished, Iterable[Sequence[int]]]:
    """What is now known, and the groups of runs that are still to do."""
    result, cell, runs = outcome.result, task.cell, task.runs
    if not isinstance(result, TaskFailure):
        done = len(result["run"])
        return Finished(Task(cell, runs[:done]), result, outcome), pieces(runs[done:], done // 2)
    if len(runs) == 1:
        return Finished(task, _failed_records(task, result, timeout), outcome), []
    if result.row < 0:
        return Finished(task, None, outcome), _split(runs, result.suspects)
    failed = Task(cell, runs[result.row : result.row + 1])
    before, after = runs[: result.row], runs[result.row + 1 :]
    rest = [*pieces(before, len(before)), *pieces(after, len(before))]
    return Finished(failed, _failed_records(failed, result, timeout), outcome), rest


def run_tasks(
    executor: Executor, tasks: Iterable[Task], timeout: float | None
) -> Iterator[Finished]:
    """Yield every run's record once, in any order. Two tasks for each worker are in flight."""
    fresh, left_over = iter(tasks), deque[Task]()
    running: dict[Future[Outcome], Task] = {}
    while True:
        while len(running) < max(2 * executor.workers, 1):
            if (task := left_over.popleft() if left_over else next(fresh, None)) is None:
                break
            running[executor.submit(task)] = task
        if not running:
            return
        # The wait ends after a second, because a cluster may have grown and need more tasks.
        for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            finished, rest = _settle(task, future.result(), timeout)
            left_over.extend(Task(task.cell, runs) for runs in rest)
            yield finished
