"""What a process is running, in memory that outlives it and can be read while it hangs."""

import ctypes
import math
import time

IDLE = -2
BETWEEN_RUNS = -1
"""In place of a row: a task is under way, and its work is for several runs at once."""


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
        """Reset to the state before any task."""
        self.row, self.deadline = IDLE, math.inf
        self.paused = self.out_of_memory = False

    def overdue(self) -> bool:
        """Whether the deadline has passed."""
        now = time.monotonic()  # read first, or it could be compared with an earlier run's deadline
        return not self.paused and now > self.deadline
