"""What comes back from an attempt at a task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from optarena.harness.deadline import BETWEEN_RUNS
from optarena.usercode.state import Usage

if TYPE_CHECKING:
    from optarena.harness.recording import Records


class TaskFailure(NamedTuple):
    """Why an attempt left no records."""

    row: int
    """The row at fault, or `BETWEEN_RUNS` if the fault cannot be traced to one."""
    status: str
    message: str = ""
    suspects: Sequence[int] = ()
    """If no row is at fault, those that may be. Empty means any of them."""


def failure(error: BaseException) -> TaskFailure:
    """The failure for an exception that cannot be traced to one run."""
    from optarena.harness.recording import describe_error

    return TaskFailure(BETWEEN_RUNS, "error", describe_error(error))


@dataclass
class Outcome:
    """The records of a task's first runs or of all of them, or else a failure."""

    result: Records | TaskFailure
    usage: Usage = field(default_factory=Usage)
    output: str = ""
    """What was printed meanwhile."""
    seconds: float = 0.0
    """How long it took without compiling, or 0 if its process died."""
