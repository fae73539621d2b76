"""Starts, watches, kills and replaces worker processes.

A process pool is not enough, because one crash breaks all of a pool's tasks and a timeout has to
follow the run in progress. loky starts the processes, which need no main guard.
"""

from __future__ import annotations

import logging
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING

from loky.backend.process import LokyProcess

from optarena.errors import InputError
from optarena.execution.outcome import Outcome, TaskFailure
from optarena.execution.worker_process import kill_group, open_deadline, serve
from optarena.harness.deadline import BETWEEN_RUNS, IDLE, SharedDeadline

if TYPE_CHECKING:
    from optarena.execution.messages import TaskMessage, WorkerSetup

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
}
# With a fixed hash seed, code that loops over a set of strings does so alike in every worker.
_ENVIRONMENT = ONE_THREAD | {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
_TICK = 0.05
_KEPT_OUTPUT = 2**15
"""Bytes kept from the start of what a task prints, and from the end."""
_MAX_FAILED_STARTS = 3
"""How many workers in a row may die before they begin a task."""
_NOTABLE_COMPILING = 3.0
"""The user is told of compiling after this many seconds. Loading from the cache takes far less."""
_MEMORY_SIGNALS = {"SIGKILL", "SIGABRT"}
"""The system kills a process when memory runs out, and C++ or Rust code aborts it."""
_starting = threading.Lock()


@cache
def _tell_of_compiling() -> None:
    message = "numba is compiling; the bundled code is compiled once, on first use, and kept"
    logging.getLogger("optarena").warning(message)


def _signal_name(exit_code: int) -> str:
    names = (known.name for known in signal.Signals if known == -exit_code)
    return next(names, f"signal {-exit_code}")


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"the worker process exited with status {code}"
    name = _signal_name(code)
    hint = ", as when memory runs out" if name == "SIGKILL" else ""
    return f"the worker process was killed by {name}{hint}"


class Worker:
    """One process, which runs one task at a time.

    It is not used again after a crash, a timeout or a lack of memory.
    """

    def __init__(self) -> None:
        descriptor, name = tempfile.mkstemp(prefix="optarena-")
        with open(descriptor, "wb") as file:  # noqa: PTH123
            file.write(SharedDeadline())
        self._deadline_file = Path(name)
        self._shared = open_deadline(self._deadline_file)
        self._printed, self._left_out = bytearray(), 0
        self._setup: WorkerSetup | None = None
        self._stuck = False
        self.tasks_taken = 0
        with _starting:
            self._connection, connection = Pipe()
            lifeline, self._lifeline = Pipe(duplex=False)
            self._output, output = Pipe(duplex=False)
            arguments = connection, lifeline, output, self._deadline_file
            self._process = LokyProcess(target=serve, args=arguments, env=_ENVIRONMENT)
            self._process.start()
            for end in (connection, lifeline, output):
                end.close()

    @property
    def alive(self) -> bool:
        """Whether it can take a task."""
        return not self._connection.closed and bool(self._process.is_alive())

    @property
    def out_of_memory(self) -> bool:
        """Whether memory ran out in its latest task."""
        return bool(self._shared.out_of_memory)

    def _read_output(self) -> None:
        """Read what has been printed, up to a pipe's worth."""
        if sys.platform != "win32" and self._output.poll():
            self._printed += os.read(self._output.fileno(), 2**16)
            if (excess := len(self._printed) - 2 * _KEPT_OUTPUT) > 0:
                del self._printed[_KEPT_OUTPUT : _KEPT_OUTPUT + excess]
                self._left_out += excess

    def _take_output(self) -> str:
        self._read_output()
        printed, left_out = self._printed, self._left_out
        self._printed, self._left_out = bytearray(), 0
        if left_out:
            printed[_KEPT_OUTPUT:_KEPT_OUTPUT] = f"\n[{left_out:,} bytes left out]\n".encode()
        return printed.decode(errors="replace")

    def _await(self, cancelled: Callable[[], bool]) -> Outcome | None:
        """The answer, or None if the process has died."""
        compiling = 0.0
        while not cancelled():
            ready = wait([self._connection, self._output], _TICK)
            if self._connection in ready:
                outcome: Outcome = self._connection.recv()
                return outcome
            self._read_output()
            if not self._process.is_alive():  # Its children may still hold the pipes open.
                return None
            if self._shared.paused and not ready:
                compiling += _TICK
            if compiling > _NOTABLE_COMPILING:
                _tell_of_compiling()
            row = self._shared.row
            if self._shared.overdue() and row == self._shared.row:
                if sys.platform != "win32":  # The signal makes it print where it is stuck.
                    os.kill(self._process.pid, signal.SIGUSR1)
                    time.sleep(_TICK)
                self._stuck = True
                return Outcome(TaskFailure(row, "timeout"))
        raise CancelledError

    def _failure_by_death(self) -> TaskFailure:
        self._reap(1.0)
        code, row = self._process.exitcode, self._shared.row
        cause = _cause_of_death(code)
        self._shared.out_of_memory |= _signal_name(code) in _MEMORY_SIGNALS
        if self.out_of_memory and row >= 0:  # The runs before it may have taken the memory.
            return TaskFailure(BETWEEN_RUNS, "error", cause, suspects=[row])
        return TaskFailure(row, "error", cause)

    def run(
        self, setup: WorkerSetup, message: TaskMessage, cancelled: Callable[[], bool]
    ) -> Outcome:
        """Run a task. If the process dies before it begins, the failure's row is `IDLE`."""
        outcome = None
        self.tasks_taken += 1
        try:
            self._shared.clear()
            with suppress(EOFError, OSError):
                if self._setup is not setup:
                    self._setup = setup
                    self._connection.send(setup)
                self._connection.send(message)
                outcome = self._await(cancelled)
            if outcome is None:
                outcome = Outcome(self._failure_by_death())
            outcome.output = self._take_output()
        finally:
            if outcome is None or self._stuck or not self.alive:
                self.close(0)
            elif self.out_of_memory:
                self.close()
        return outcome

    def kill(self) -> None:
        """End the process now. Any thread may call this."""
        if self._process.exitcode is None:
            self._process.terminate()  # It has no process group until it has set itself up.
            kill_group(self._process.pid)

    def _reap(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._process.is_alive():
            if time.monotonic() >= deadline:
                self.kill()
            time.sleep(0.002)

    def release(self) -> None:
        """Let an idle process exit in its own way, which flushes a user's open files."""
        self._connection.close()
        if self._setup is None:
            self.kill()

    def close(self, seconds: float = 2.0) -> None:
        """Wait for the process to exit, kill it after `seconds`, and end what it has started."""
        if not self._lifeline.closed:
            self.release()
            self._reap(seconds)
            kill_group(self._process.pid)
            self._lifeline.close()
            self._output.close()
            # Dropping the shared deadline unmaps its file, so that Windows can delete it.
            self._shared = SharedDeadline.from_buffer_copy(self._shared)
            self._deadline_file.unlink(missing_ok=True)


def _start() -> Worker:
    try:
        return Worker()
    except OSError as error:
        remedy = "make room for a temporary file, or lower --jobs (in Python, jobs)"
        raise InputError(f"no worker can start: {error}; {remedy}") from None


class WorkerPool:
    """Workers for any number of threads. Each thread takes an idle one or starts a new one."""

    def __init__(self, ready: int = 0) -> None:
        self._idle = [_start() for _ in range(ready)]
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._released = False

    @property
    def idle(self) -> int:
        """How many workers wait for a task."""
        return len(self._idle)

    def _take(self, fresh: bool) -> Worker:
        with self._lock:
            if self._released:
                raise CancelledError
            worker = self._idle.pop() if self._idle and not fresh else _start()
            self._busy.add(worker)
        return worker

    def run(
        self,
        setup: WorkerSetup,
        message: TaskMessage,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Outcome:
        """Run a task in a worker, and wait for it.

        If a single run lacks memory after its worker has done other tasks, it is tried again in
        a new worker.
        """
        failures, fresh = 0, False
        while True:
            worker = self._take(fresh)
            try:
                outcome = worker.run(setup, message, lambda: self._released or cancelled())
            finally:
                with self._lock:
                    self._busy.discard(worker)
                    if worker.alive:
                        self._idle.append(worker)
            if worker.out_of_memory and worker.tasks_taken > 1 and len(message.runs) == 1:
                fresh = True
                continue
            result = outcome.result
            if not isinstance(result, TaskFailure) or result.row != IDLE:
                return outcome
            if not self._idle and (failures := failures + 1) == _MAX_FAILED_STARTS:
                raise InputError(f"no worker can start: {result.message}\n{outcome.output}")

    def release(self) -> None:
        """Kill the busy workers, and tell the idle ones to exit."""
        with self._lock:
            self._released = True
            for worker in self._busy:
                worker.kill()
            for worker in self._idle:
                worker.release()

    def close(self) -> None:
        """Wait for the idle workers to go."""
        self.release()
        while self._idle:
            self._idle.pop().close()
