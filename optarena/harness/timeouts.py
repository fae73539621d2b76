"""Shows which run is in progress and when its time is up, to whoever may have to end it."""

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

    def __init__(self, timeout: float | None = None, shared: SharedDeadline | None = None) -> None:
        self.timeout = timeout or math.inf
        self.shared = shared or SharedDeadline()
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
        self.shared.row, self.shared.deadline = row, self._started + self._allowed

    def check(self) -> None:
        """Raise `RunTimeout` if the time is up."""
        if self.shared.overdue():
            raise RunTimeout

    def end(self) -> float:
        """Stop the clock, and return the seconds since `begin`."""
        self.check()
        self.stop()
        return time.monotonic() - self._started

    def stop(self) -> None:
        """No run is in progress."""
        self._allowed = self.shared.deadline = math.inf
        self.shared.row = BETWEEN_RUNS

    def timed(self, function: Callable[[Floats], Any], row: int) -> Callable[[Floats], Any]:
        """A function of one point, whose time counts for this row and for no other."""
        shared, own = self.shared, self._own_seconds

        def call(x: Floats) -> Any:
            # Between calls the deadline is that of the slowest row, and here it is this row's.
            shared.deadline += self._most_own_seconds - own[row]
            began = time.monotonic() - self.compiling
            try:
                return function(x)
            finally:
                own[row] += time.monotonic() - self.compiling - began
                self._most_own_seconds = max(self._most_own_seconds, own[row])
                shared.deadline -= self._most_own_seconds - own[row]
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
        """numba has begun to compile, or to load from its cache."""
        self._depth += 1
        if self._depth == 1:
            self._paused, self.shared.paused = time.monotonic(), True

    def on_end(self, ended: Any) -> None:
        """numba has finished."""
        self._depth -= 1
        if self._depth == 0:
            pause = time.monotonic() - self._paused
            self.compiling += pause
            self._started += pause
            self.shared.deadline += pause
            self.shared.paused = False

    def find_spec(self, name: str, *where: Any) -> None:
        """As an import hook that finds nothing: each module's first import restarts the clock."""
        if name not in self._imported and not self._depth and not self.shared.overdue():
            self._imported.add(name)
            self.shared.deadline = time.monotonic() + self._allowed
