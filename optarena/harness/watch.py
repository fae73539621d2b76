"""Shows which run is in progress and when its time is up, to whoever may have to end it."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from optarena.harness.board import BETWEEN_RUNS, Board
from optarena.protocols import Floats


class Overtime(BaseException):
    """The run or batch in progress has outlasted its timeout."""


class Watch(event.Listener):
    """Times runs. Compiling and importing happen once in a process, so no run pays for them."""

    def __init__(self, timeout: float | None = None, board: Board | None = None) -> None:
        self.timeout = timeout or math.inf
        self.board = board or Board()
        self.compiling = 0.0
        """The seconds that numba has taken so far."""
        self._started = self._paused = 0.0
        self._allowed = math.inf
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

    def begin(self, row: int, runs: int = 1) -> None:
        """Start the clock for `runs` runs at once."""
        self._started, self._allowed = time.monotonic(), self.timeout * runs
        self.board.row, self.board.deadline = row, self._started + self._allowed

    def check(self) -> None:
        """Raise `Overtime` if the time is up."""
        if self.board.overdue():
            raise Overtime

    def end(self) -> float:
        """Stop the clock, and return the seconds since `begin`."""
        self.check()
        self.stop()
        return time.monotonic() - self._started

    def stop(self) -> None:
        """No run is in progress."""
        self._allowed = self.board.deadline = self.board.call_deadline = math.inf
        self.board.row = BETWEEN_RUNS

    def timed(self, function: Callable[[Floats], Any]) -> Callable[[Floats], Any]:
        """A function of one point. A call belongs to one run, so it gets one run's time."""

        def call(x: Floats) -> Any:
            self.board.call_deadline = time.monotonic() + self.timeout
            try:
                return function(x)
            finally:
                self.check()
                self.board.call_deadline = math.inf

        return call

    def on_start(self, started: Any) -> None:
        """numba has begun to compile, or to load from its cache."""
        self._depth += 1
        if self._depth == 1:
            self._paused, self.board.paused = time.monotonic(), True

    def on_end(self, ended: Any) -> None:
        """numba has finished."""
        self._depth -= 1
        if self._depth == 0:
            pause = time.monotonic() - self._paused
            self.compiling += pause
            self._started += pause
            self.board.deadline += pause
            self.board.call_deadline += pause
            self.board.paused = False

    def find_spec(self, name: str, *where: Any) -> None:
        """As an import hook that finds nothing: each module's first import restarts the clock."""
        if name not in self._imported and not self._depth and not self.board.overdue():
            self._imported.add(name)
            self.board.deadline = time.monotonic() + self._allowed
            if self.board.call_deadline < math.inf:
                self.board.call_deadline = time.monotonic() + self.timeout
