"""The code that runs in a worker process.

Slow imports wait until the process is sure to end with its supervisor.
"""

from __future__ import annotations

import faulthandler
import gc
import mmap
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from optarena.harness.deadline import BETWEEN_RUNS, SharedDeadline

if TYPE_CHECKING:
    from optarena.execution.messages import WorkerSetup

_IDLE_SECONDS = 30
"""After this long without a task a worker exits, and another starts if one is needed."""


def open_deadline(path: Path) -> SharedDeadline:
    """Map the deadline that a worker and its supervisor share into this process's memory."""
    with path.open("r+b") as file:
        return SharedDeadline.from_buffer(mmap.mmap(file.fileno(), 0))


def kill_group(leader: int) -> None:
    """End a worker, and any program that its code has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _die_with(lifeline: Connection) -> None:
    """End this process group when the supervisor's end of the pipe closes, however that happens."""
    if sys.platform == "linux":  # the kernel does it, so it works while C code holds the GIL
        import fcntl

        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def wait() -> None:
        with suppress(OSError):
            lifeline.poll(None)
        kill_group(os.getpid())

    threading.Thread(target=wait, daemon=True).start()


def _leave_terminal(output: Connection) -> None:
    """Detach from the terminal's Ctrl-C and input, and send all output to the supervisor."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output.fileno(), 1)
    os.dup2(output.fileno(), 2)
    faulthandler.enable(all_threads=False)
    faulthandler.register(signal.SIGUSR1, all_threads=False)


def _warm_up() -> None:
    """Do what every first task needs, while the caller is still reading the suite."""
    gc.disable()
    import optarena.execution.attempt
    import optarena.execution.messages  # noqa: F401
    from optarena.compiled._numba.compiler import load_compiler

    load_compiler()
    gc.freeze()
    gc.enable()


def _apply_setup(setup: WorkerSetup) -> None:
    from optarena.usercode import sources, usage

    usage.clear_usage()
    sys.path[:] = setup.search_path or sys.path
    sources.pin(setup.modules, setup.folders)


def _work(connection: Connection, shared: SharedDeadline) -> None:
    from optarena.execution.attempt import attempt
    from optarena.execution.messages import WorkerSetup
    from optarena.execution.outcome import Outcome, failure
    from optarena.harness.faults import is_out_of_memory
    from optarena.harness.timeouts import RunTimer
    from optarena.usercode.usage import users_code

    while connection.poll(_IDLE_SECONDS):
        if isinstance(message := connection.recv(), WorkerSetup):
            _apply_setup(setup := message)
            timer = RunTimer(setup.timeout, shared)
            continue
        shared.row = BETWEEN_RUNS
        with suppress(OSError):  # an earlier run may have changed the working folder
            os.chdir(setup.working_folder)
        try:
            with users_code() if setup.modules else nullcontext():
                task = message.open(setup)
        except Exception as error:
            shared.out_of_memory = is_out_of_memory(error)
            connection.send(Outcome(failure(error)))
        else:
            connection.send(attempt(task, timer))


def serve(
    connection: Connection,
    lifeline: Connection,
    output: Connection,
    deadline_file: Path,
) -> None:
    """Answer each task message with an outcome, until the supervisor hangs up."""
    _leave_terminal(output)
    shared = open_deadline(deadline_file)
    # Where a mapped file can be deleted, it goes now, so that not even `kill -9` leaves it behind.
    # On Windows the supervisor deletes it once both processes have let go of it.
    if sys.platform != "win32":
        with suppress(OSError):
            deadline_file.unlink()
    _die_with(lifeline)
    # loky makes itself the default, and a user's own pool would then not find the user's code.
    multiprocessing.set_start_method(None, force=True)
    _warm_up()
    try:
        with suppress(EOFError, ConnectionError):
            _work(connection, shared)
    except MemoryError:  # too little was left even to report the task
        shared.out_of_memory = True
        raise
    gc.freeze()  # collecting numba's objects at exit takes longer than most tasks
