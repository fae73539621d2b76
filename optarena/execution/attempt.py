"""One attempt at a task, in whichever process is to run it."""

import time
from contextlib import nullcontext

from optarena.execution.outcome import Outcome, TaskFailure, failure
from optarena.harness.deadline import BETWEEN_RUNS
from optarena.harness.faults import SharedFault, is_out_of_memory
from optarena.harness.task import attempt_task
from optarena.harness.timeouts import RunTimeout, RunTimer
from optarena.plan.model import Task
from optarena.usercode.usage import take_usage, users_code

_PATIENCE = 0.5
"""Seconds after which a task hands back the runs that it has not begun.

The cost of a user's code is unknown beforehand, so this keeps the workers equally busy.
"""


def attempt(task: Task, timer: RunTimer) -> Outcome:
    """Run a task, or its first runs if they are slow."""
    cell = task.cell
    own = cell.entry.factory.is_users or cell.case.factory.is_users
    started = time.monotonic() - timer.compiling
    try:
        with users_code() if own else nullcontext():
            outcome = Outcome(attempt_task(task, timer, _PATIENCE, can_repeat=True))
    except KeyboardInterrupt:
        raise
    except SharedFault as fault:
        outcome = Outcome(TaskFailure(BETWEEN_RUNS, "error", suspects=fault.suspects))
    except BaseException as error:
        timer.progress.out_of_memory |= is_out_of_memory(error)
        late = isinstance(error, RunTimeout) or timer.progress.overdue()
        outcome = Outcome(TaskFailure(timer.progress.row, "timeout") if late else failure(error))
    finally:
        timer.stop()
    outcome.usage, outcome.seconds = take_usage(), time.monotonic() - timer.compiling - started
    return outcome
