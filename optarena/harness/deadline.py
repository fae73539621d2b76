"""What a process is running, in memory that outlives it and can be read while it hangs."""

import ctypes
import math
import time

IDLE = -2
BETWEEN_RUNS = -1
"""A task is under way, but no one run is: the work in progress is for several at once."""


class SharedDeadline(ctypes.Structure):
    """The row in progress, and its deadline on the machine's monotonic clock."""

    _fields_ = (
        ("row", ctypes.c_int64),
        ("deadline", ctypes.c_double),
        ("paused", ctypes.c_bool),
        ("out_of_memory", ctypes.c_bool),
    )

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """No task has begun."""
        self.row, self.deadline = IDLE, math.inf
        self.paused = self.out_of_memory = False

    def overdue(self) -> bool:
        """Whether the deadline has passed."""
        now = time.monotonic()  # first, so that it is never set against an earlier run's deadline
        return not self.paused and now > self.deadline
