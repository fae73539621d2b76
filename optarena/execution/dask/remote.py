"""What runs in a Dask worker. It watches a worker process of its own, as the caller does locally.

A crash or a timeout then costs one run, and Dask's worker lives on.
"""

import multiprocessing
import pickle
import shutil
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from distributed import get_worker

from optarena.errors import InputError
from optarena.execution.dask.bundle import FileBundle
from optarena.execution.messages import TaskMessage
from optarena.execution.outcome import Outcome, TaskFailure
from optarena.execution.pool import WorkerPool
from optarena.usercode.libraries import library_versions
from optarena.usercode.packages import PackageDigests


class Deployment(NamedTuple):
    """What a Dask worker gets once for each plan."""

    bundle: FileBundle
    packages: dict[str, str]
    """The digests of the caller's optarena and plugins."""
    python: tuple[int, int]


class _PlanRunner:
    """One plan's files and processes on one Dask worker."""

    def __init__(self, plan_id: str, deployment: Deployment) -> None:
        here = PackageDigests().behind(deployment.packages)
        different = [name for name, digest in deployment.packages.items() if here[name] != digest]
        if deployment.python != sys.version_info[:2]:
            different.append("Python")
        if different:
            raise InputError(
                f"the Dask worker {get_worker().address} has another version of"
                f" {', '.join(different)}; install the same as here"
            )
        self.root = Path(get_worker().local_directory, plan_id)
        self.setup = deployment.bundle.unpack(self.root)
        # Dask's nanny makes its worker a daemon, and a daemon may not start processes.
        multiprocessing.current_process().daemon = False
        self.pool = WorkerPool()

    def run(self, message: TaskMessage) -> Outcome:
        worker = get_worker()
        state = worker.state.tasks[worker.get_current_task()]
        outcome = self.pool.run(self.setup, message, lambda: state.state == "cancelled")
        # Paths are given as the caller knows them, so that rows do not depend on the worker.
        root, result, usage = str(self.root), outcome.result, outcome.usage
        if isinstance(result, TaskFailure):
            outcome.result = result._replace(message=result.message.replace(root, ""))
        else:
            result["message"][:] = [text.replace(root, "") for text in result["message"]]
        usage.read = {path.removeprefix(root) for path in usage.read}
        usage.written = {path.removeprefix(root) for path in usage.written}
        return outcome


_runners: dict[tuple[str, str], _PlanRunner] = {}
_lock = threading.Lock()


def run_remotely(
    plan_id: str, deployment: bytes, message: TaskMessage
) -> tuple[bytes, dict[str, str]]:
    """Run a task. Returns its pickled outcome, and the versions of the libraries that it loaded."""
    key = plan_id, get_worker().address
    with _lock:
        if key not in _runners:
            _runners[key] = _PlanRunner(plan_id, pickle.loads(deployment))
    outcome = _runners[key].run(message)
    return pickle.dumps(outcome), library_versions(outcome.usage.modules)


def end_plan(plan_id: str) -> None:
    """End a plan's processes on this Dask worker, and remove its files."""
    with _lock:
        runners = [_runners.pop(key) for key in list(_runners) if key[0] == plan_id]
    for runner in runners:
        runner.pool.close()
        shutil.rmtree(runner.root, ignore_errors=True)
