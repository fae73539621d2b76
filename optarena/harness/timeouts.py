"""Times runs, and publishes each one's deadline to the process that enforces it."""

import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from optarena.harness.deadline import BETWEEN_RUNS, SharedDeadline
from optarena.typing import Floats


class RunTimeout(BaseException):
    """The run or batch in progress has outlasted its timeout."""


class RunTimer(event.Listener):
    """Times runs. Compiling and importing happen once in a process, so no run pays for them.

    In a batch, a run's time is that of its own `timed` calls and of all the work that the runs
    share. That is no less than it takes alone, so a batch that is on time has no late run.
    """

    def __init__(
        self, timeout: float | None = None, progress: SharedDeadline | None = None
    ) -> None:
        self.timeout = timeout or math.inf
        self.progress = progress or SharedDeadline()
        self.compiling = 0.0
        """The seconds that numba has taken so far."""
        self._started = self._paused = 0.0
        self._allowed = math.inf
        self._own_seconds = defaultdict[int, float](float)
        """For each row, the time of its `timed` calls."""
        self._most_own_seconds = 0.0
        self._depth = 0
        self._imported: set[str] = set()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Listen for compiling and importing."""
        finder: Any = self
        if self.timeout < math.inf:
            sys.meta_path.insert(0, finder)
        try:
            with event.install_listener("numba:compiler_lock", self):
                yield
        finally:
            if finder in sys.meta_path:
                sys.meta_path.remove(finder)

    def begin(self, row: int, multiple: float = 1.0) -> None:
        """Start the clock for a row, or with `BETWEEN_RUNS` for several at once.

        The time allowed is this multiple of the timeout.
        """
        self._own_seconds.clear()
        self._most_own_seconds = 0.0
        self._started, self._allowed = time.monotonic(), multiple * self.timeout
        self.progress.row, self.progress.deadline = row, self._started + self._allowed

    def check(self) -> None:
        """Raise `RunTimeout` if the time is up."""
        if self.progress.overdue():
            raise RunTimeout

    def end(self) -> float:
        """Stop the clock, and return the seconds since `begin`."""
        self.check()
        self.stop()
        return time.monotonic() - self._started

    def stop(self) -> None:
        """Note that no run is in progress."""
        self._allowed = self.progress.deadline = math.inf
        self.progress.row = BETWEEN_RUNS

    def timed(self, function: Callable[[Floats], Any], row: int) -> Callable[[Floats], Any]:
        """A function of one point, whose time counts for this row and for no other."""
        progress, own = self.progress, self._own_seconds

        def call(x: Floats) -> Any:
            # Between calls the deadline is that of the slowest row, and here it is this row's.
            progress.deadline += self._most_own_seconds - own[row]
            began = time.monotonic() - self.compiling
            try:
                return function(x)
            finally:
                own[row] += time.monotonic() - self.compiling - began
                self._most_own_seconds = max(self._most_own_seconds, own[row])
                progress.deadline -= self._most_own_seconds - own[row]
                self.check()

        return call

    def timed_afresh(self, function: Callable[[Floats], Any]) -> Callable[[Floats], Any]:
        """A function of one point, each call of which starts the clock again."""

        def call(x: Floats) -> Any:
            self.begin(BETWEEN_RUNS)
            try:
                return function(x)
            finally:
                self.check()

        return call

    def on_start(self, started: Any) -> None:
        """Pause the clock while numba compiles, or loads from its cache."""
        self._depth += 1
        if self._depth == 1:
            self._paused, self.progress.paused = time.monotonic(), True

    def on_end(self, ended: Any) -> None:
        """Resume the clock when numba has finished."""
        self._depth -= 1
        if self._depth == 0:
            pause = time.monotonic() - self._paused
            self.compiling += pause
            self._started += pause
            self.progress.deadline += pause
            self.progress.paused = False

    def find_spec(self, name: str, *where: Any) -> None:
        """Restart the clock at each module's first import. This import hook finds nothing."""
        if name not in self._imported and not self._depth and not self.progress.overdue():
            self._imported.add(name)
            self.progress.deadline = time.monotonic() + self._allowed
