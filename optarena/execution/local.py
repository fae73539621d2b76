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
from optarena.execution.pool import WorkerPool
from optarena.usercode.libraries import installations
from optarena.usercode.packages import PackageDigests

if TYPE_CHECKING:
    from optarena.execution.messages import TaskMessage
    from optarena.plan.model import Plan, Task


_STARTED_EARLY = 8
"""The most workers that start before the suite is read. More start as tasks come for them."""
_SHORT_SECONDS = 1.0
"""A suite this short ends before a second worker would save the time that it takes to start."""

_idle_pools: list[tuple[WorkerPool, object, dict[str, str]]] = []
"""Idle pools that have run only plugins, each with its environment and the plugins' digests."""


def dismiss_idle_workers() -> None:
    """End the workers that are waiting for another suite. They go by themselves in 30 seconds."""
    while _idle_pools:
        _idle_pools.pop()[0].close()


@cache
def _dismiss_at_exit() -> None:
    Finalize(None, dismiss_idle_workers, exitpriority=0)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_idle_pools.clear)


def _environment() -> object:
    """What a worker inherits or imports from, and must therefore match if it is used again."""
    return dict(os.environ), Path.cwd(), list(sys.path), installations()


def _warm_pool(
    environment: object, packages: PackageDigests
) -> tuple[WorkerPool, dict[str, str]] | None:
    """The idle workers, unless anything that they may have loaded has changed."""
    try:
        pool, before, digests = _idle_pools.pop()
    except IndexError:
        return None
    if before == environment and packages.behind(digests) == digests:
        return pool, digests
    pool.close()
    return None


class LocalWorkers:
    """Worker processes, each watched by a thread. They start at once, before the heavy imports.

    Without `jobs` there is one at first, and one for each usable core once a suite proves long.
    """

    def __init__(self, jobs: int | None, keep_warm: bool) -> None:
        self.workers, self._keep_warm = jobs or int(loky.cpu_count()), keep_warm
        self._environment = _environment() if keep_warm else None
        self._packages = PackageDigests()
        warm = _warm_pool(self._environment, self._packages) if keep_warm else None
        self._pool, self._digests = warm or (WorkerPool(min(jobs or 1, _STARTED_EARLY)), {})
        first = jobs or min(max(self._pool.idle, 1), self.workers)
        self._slots, self._later_slots = threading.Semaphore(first), self.workers - first
        self._growth_timer: threading.Timer | None = None
        self._threads = ThreadPoolExecutor(self.workers, "optarena")
        self._running: set[Future[Outcome]] = set()

    def prepare(self, plan: Plan) -> None:
        """Pickle the plan's code."""
        from optarena.execution.messages import TaskPickler

        self._pickler = TaskPickler(plan)
        self._setup = replace(self._pickler.setup, search_path=list(sys.path))
        factories = [item.factory for item in plan.entries_and_cases]
        if any(factory.is_users or factory.files(plan.folder) for factory in factories):
            self._keep_warm = False
        if self._keep_warm:
            self._digests = self._digests | self._packages.behind(self._pickler.plugins)
        if self._later_slots:
            guess = sum(cell.seconds_per_run * cell.case.runs for cell in plan.cells)
            delay = _SHORT_SECONDS if guess < _SHORT_SECONDS else 0
            self._growth_timer = threading.Timer(delay, self._slots.release, [self._later_slots])
            self._growth_timer.start()

    def _run(self, message: TaskMessage) -> Outcome:
        with self._slots:
            return self._pool.run(self._setup, message)

    def submit(self, task: Task) -> Future[Outcome]:
        """Queue a task for the next free worker."""
        future = self._threads.submit(self._run, self._pickler.message(task))
        self._running = {each for each in self._running if not each.done()} | {future}
        return future

    def release(self) -> None:
        """Abandon the remaining tasks."""
        if self._growth_timer:
            self._growth_timer.cancel()
        self._keep_warm &= all(future.done() for future in self._running)
        if not self._keep_warm:
            self._pool.release()
        self._threads.shutdown(cancel_futures=True)

    def close(self) -> None:
        """Wait until the workers have gone, or keep them for the next suite."""
        self.release()
        if self._keep_warm and self._digests:
            _dismiss_at_exit()
            _idle_pools.append((self._pool, self._environment, self._digests))
        else:
            self._pool.close()
