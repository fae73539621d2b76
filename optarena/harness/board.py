"""What a process is running, in memory that outlives it and can be read while it hangs."""

import ctypes
import math
import time

IDLE, BETWEEN_RUNS = -2, -1


class Board(ctypes.Structure):
    """The row in progress, and its deadlines on the machine's monotonic clock."""

    _fields_ = (
        ("row", ctypes.c_int64),
        ("deadline", ctypes.c_double),
        ("call_deadline", ctypes.c_double),
        ("paused", ctypes.c_bool),
    )

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """No task has begun."""
        self.deadline = self.call_deadline = math.inf
        self.row, self.paused = IDLE, False

    def overdue(self) -> bool:
        """Whether a deadline has passed."""
        now = time.monotonic()  # first, so that it is never set against an earlier run's deadline
        return not self.paused and now > min(self.deadline, self.call_deadline)
