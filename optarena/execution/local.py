"""Runs tasks in worker processes on this machine."""

from __future__ import annotations

import os
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import TYPE_CHECKING

import loky

from optarena.execution.outcome import Outcome
from optarena.execution.pool import ONE_THREAD, WorkerPool
from optarena.usercode.libraries import installations
from optarena.usercode.packages import PackageDigests
from optarena.usercode.state import Usage

if TYPE_CHECKING:
    from optarena.execution.messages import TaskMessage
    from optarena.plan.model import Plan, Task

__all__ = ["ONE_THREAD", "LocalWorkers", "dismiss_idle_workers"]

_STARTED_EARLY = 8
"""The most workers that start before the suite is read. More start as tasks come for them."""
_SHORT_SECONDS = 1.0
"""A suite this short is over before a second worker has paid for its start."""

_spare: list[tuple[WorkerPool, object, dict[str, str]]] = []
"""Idle workers that have run only plugins, with their surroundings and those plugins' digests."""


def dismiss_idle_workers() -> None:
    """End the workers that are waiting for another suite. They go by themselves in 30 seconds."""
    while _spare:
        _spare.pop()[0].close()


@cache
def _dismiss_at_exit() -> None:
    Finalize(None, dismiss_idle_workers, exitpriority=0)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_spare.clear)


def _surroundings() -> object:
    return dict(os.environ), Path.cwd(), list(sys.path), installations()


def _warm_pool(
    surroundings: object, packages: PackageDigests
) -> tuple[WorkerPool, dict[str, str]] | None:
    """The spare workers, unless anything that they may have loaded has changed."""
    try:
        pool, before, digests = _spare.pop()
    except IndexError:
        return None
    if before == surroundings and packages.behind(digests) == digests:
        return pool, digests
    pool.close()
    return None


class LocalWorkers:
    """Processes, each watched by a thread. Making this starts them, and imports little.

    Without `jobs` there is one, and then one for each usable core once the suite proves long.
    """

    def __init__(self, jobs: int | None, keep_warm: bool) -> None:
        self.workers, self._keep_warm = jobs or int(loky.cpu_count()), keep_warm
        self._surroundings, self._packages = (
            _surroundings() if keep_warm else None,
            PackageDigests(),
        )
        warm = _warm_pool(self._surroundings, self._packages) if keep_warm else None
        self._pool, self._digests = warm or (WorkerPool(min(jobs or 1, _STARTED_EARLY)), {})
        first = jobs or min(max(self._pool.idle, 1), self.workers)
        self._seats, self._held_back = threading.Semaphore(first), self.workers - first
        self._growth: threading.Timer | None = None
        self._threads = ThreadPoolExecutor(self.workers, "optarena")
        self._running: set[Future[Outcome]] = set()

    def prepare(self, plan: Plan, usage: Usage) -> None:
        """Pickle the plan's code."""
        from optarena.execution.messages import Packer
        from optarena.plan.workload import entries_and_cases

        self._packer = Packer(plan)
        self._setup = replace(self._packer.setup, search_path=list(sys.path))
        factories = [side.factory for side in entries_and_cases(plan)]
        if any(factory.is_users or factory.files(plan.folder) for factory in factories):
            self._keep_warm = False
        if self._keep_warm:
            self._digests = self._digests | self._packages.behind(self._packer.plugins)
        if self._held_back:
            guess = sum(cell.seconds_per_run * cell.case.runs for cell in plan.cells)
            delay = _SHORT_SECONDS if guess < _SHORT_SECONDS else 0
            self._growth = threading.Timer(delay, self._seats.release, [self._held_back])
            self._growth.start()

    def _run(self, message: TaskMessage) -> Outcome:
        with self._seats:
            return self._pool.run(self._setup, message)

    def submit(self, task: Task) -> Future[Outcome]:
        """Queue a task for the next free worker."""
        future = self._threads.submit(self._run, self._packer.pack(task))
        self._running = {each for each in self._running if not each.done()} | {future}
        return future

    def release(self) -> None:
        """Abandon the tasks that are left."""
        if self._growth:
            self._growth.cancel()
        self._keep_warm &= all(future.done() for future in self._running)
        if not self._keep_warm:
            self._pool.release()
        self._threads.shutdown(cancel_futures=True)

    def close(self) -> None:
        """Wait until the workers have gone, or keep them for the next suite."""
        self.release()
        if self._keep_warm and self._digests:
            _dismiss_at_exit()
            _spare.append((self._pool, self._surroundings, self._digests))
        else:
            self._pool.close()
