"""Runs tasks in the calling process, for debuggers and profilers."""

import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache
from importlib import import_module
from types import FrameType

from threadpoolctl import ThreadpoolController

from optarena.execution.attempt import attempt
from optarena.execution.outcome import Outcome
from optarena.harness.stopping import interrupt
from optarena.harness.task import same_working_folder
from optarena.harness.timeouts import RunTimeout, RunTimer
from optarena.plan.model import Plan, Task

_TICK = 0.05  # seconds between checks of the deadline


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """The loaded thread pools. Finding them is slow, so only a new count of modules repeats it."""
    return ThreadpoolController()


@contextmanager
def _alarm(timer: RunTimer) -> Iterator[None]:
    """Interrupt Python code that is overdue. A call into C can only be judged when it returns."""

    def on_tick(number: int, frame: FrameType | None) -> None:
        signal.setitimer(signal.ITIMER_REAL, _TICK)
        if timer.progress.overdue():
            interrupt()
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise RunTimeout

    handler = signal.signal(signal.SIGALRM, on_tick)
    earlier_alarm = signal.setitimer(signal.ITIMER_REAL, _TICK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier_alarm)
        signal.signal(signal.SIGALRM, handler)


class InProcessExecutor:
    """No workers. Libraries get one thread, as in a worker, so that sums round alike."""

    workers = 0

    def __init__(self) -> None:
        self._restore = ExitStack()
        self._modules = 0
        self._timer = RunTimer()
        self._uses_alarm = False

    def prepare(self, plan: Plan) -> None:
        """Take the plan's timeout."""
        self._timer = RunTimer(plan.timeout)
        in_main_thread = threading.current_thread() is threading.main_thread()
        self._uses_alarm = bool(plan.timeout) and in_main_thread and hasattr(signal, "setitimer")

    def _cap_threads(self) -> None:
        """Only loaded libraries can be capped, so this is repeated after any import."""
        if len(sys.modules) != self._modules:
            import_module("scipy.linalg")  # numba would load this BLAS in the middle of a task

            if torch := sys.modules.get("torch"):
                self._restore.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            self._restore.enter_context(_thread_pools(len(sys.modules)).limit(limits=1))
            self._modules = len(sys.modules)

    def submit(self, task: Task) -> Future[Outcome]:
        """Run a task now, and go back to the working folder if its code leaves it."""
        self._cap_threads()
        future: Future[Outcome] = Future()
        with same_working_folder(), _alarm(self._timer) if self._uses_alarm else nullcontext():
            future.set_result(attempt(task, self._timer))
        return future

    def release(self) -> None:
        """Give the libraries their threads back."""
        self._restore.close()

    close = release
