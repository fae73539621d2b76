"""Runs tasks in the calling process, or in worker processes on this machine."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import TYPE_CHECKING

import loky

from optarena.plan import Task

if TYPE_CHECKING:
    from optarena.harness.verdict import Records

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ),
    "1",
)


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and container limits."""
    return int(loky.cpu_count())


def _work(task: Task) -> "Records":
    from optarena.harness.task import run_task

    return run_task(task)


def run_here(tasks: Iterable[Task]) -> Iterator[tuple[Task, "Records"]]:
    """Run tasks in this process, on one thread as in a worker."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for task in tasks:
            yield task, _work(task)


def run_in_workers(tasks: Iterable[Task], jobs: int) -> Iterator[tuple[Task, "Records"]]:
    """Run tasks in `jobs` fresh processes."""
    waiting = iter(tasks)
    running: dict[Future[Records], Task] = {}
    pool = loky.ProcessPoolExecutor(jobs, env=ONE_THREAD)
    try:
        while True:
            for task in islice(waiting, 2 * jobs - len(running)):
                running[pool.submit(_work, task)] = task
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    finally:
        pool.shutdown(kill_workers=True)
