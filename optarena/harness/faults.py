"""Tells which faults of a task might not have happened to a run alone.

A run's row is the one that it has alone. Where the runs of a task share the code that failed, or
the memory that ran out, the task is discarded and its runs are repeated in smaller tasks.
"""

from collections.abc import Sequence

import numpy as np

from optarena.errors import Skip
from optarena.harness.meter import Meter
from optarena.harness.state import BAD_POINT
from optarena.problem.protocols import PointwiseInstances


class SharedFault(Exception):
    """A task must be repeated in parts. `suspects` are the rows that may have caused its fault."""

    def __init__(self, suspects: Sequence[int]) -> None:
        super().__init__(suspects)
        self.suspects = suspects


def batch_suspects(meter: Meter, raised: BaseException | None) -> list[int]:
    """The rows of a batch that might not fail alone. `raised` is the optimizer's exception."""
    if isinstance(raised, Skip) and not (meter.showed_rows or meter.evaluations.any()):
        return []  # the optimizer saw nothing of any one row, so it would skip them all
    if raised is not None:
        return list(range(len(meter.runs)))
    rows = set(objective_suspects(meter))
    if meter.took_populations:
        # The batch's size decides how many members are evaluated before a bad one is seen.
        rows.update(np.flatnonzero(meter.statuses == BAD_POINT).tolist())
    return sorted(rows)


def objective_suspects(meter: Meter) -> list[int]:
    """The rows with errors, unless each error came from a call for that row alone."""
    if isinstance(meter.instances, PointwiseInstances):
        return [row for row, error in meter.errors.items() if is_out_of_memory(error)]
    return list(meter.errors)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether an exception, or one that led to it, says that memory ran out."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        # torch and the operating system say so in the text of other exceptions.
        texts = (text for text in error.args if isinstance(text, str))
        if isinstance(error, MemoryError) or any(
            "allocate memory" in text or "out of memory" in text for text in texts
        ):
            return True
        error = error.__cause__ or error.__context__
    return False
