"""Runs tasks on a Dask cluster. Workers return records, and only the caller writes."""

import pickle
import sys
import time
import uuid
import warnings
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import distributed

from optarena.errors import InputError
from optarena.execution.dask.bundle import pack_bundle
from optarena.execution.dask.remote import Deployment, end_plan, run_remotely
from optarena.execution.messages import TaskPickler
from optarena.execution.outcome import Outcome, TaskFailure
from optarena.harness.deadline import BETWEEN_RUNS
from optarena.plan.model import Plan, Task
from optarena.usercode.libraries import installed_version
from optarena.usercode.packages import PackageDigests

_CONNECT_SECONDS = 10


def _connect(scheduler: Any) -> Any:
    if not isinstance(scheduler, str):
        raise InputError(
            f"scheduler is {scheduler!r}; give an address or a dask.distributed.Client"
        )
    try:
        return distributed.Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler}: {error}; give the address that"
            " `dask scheduler` printed, such as tcp://127.0.0.1:8786"
        ) from None


def _check_versions(versions: dict[str, str]) -> None:
    for name, theirs in versions.items():
        if (ours := installed_version(name)) not in ("", theirs):
            raise InputError(
                f"a Dask worker has {name} {theirs}, and here it is {ours}; make them equal"
            )


class Cluster:
    """A Dask client, or the address of a scheduler. Dask runs a lost worker's tasks again."""

    def __init__(self, scheduler: Any) -> None:
        self._borrowed = isinstance(scheduler, distributed.Client)
        self._client = scheduler if self._borrowed else _connect(scheduler)
        self._plan_id = f"optarena-{uuid.uuid4().hex}"
        self._running: set[Any] = set()
        self._deployment: Any = None
        self._threads, self._counted = 0, -float("inf")

    def prepare(self, plan: Plan) -> None:
        """Hand the user's code and files to the scheduler, which keeps them for new workers."""
        self._pickler = TaskPickler(plan)
        packages = PackageDigests().behind(self._pickler.plugins)
        bundle = pack_bundle(plan, self._pickler.setup, packages)
        deployment = Deployment(bundle, packages, sys.version_info[:2])
        # Dask advises scattering large data, but scattered data is lost with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._deployment = self._client.submit(
                bytes, pickle.dumps(deployment), key=self._plan_id
            )

    @property
    def workers(self) -> int:
        """The number of the cluster's threads, but at least 1, so that an adaptive one grows."""
        if time.monotonic() - self._counted > 1:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise InputError(f"the Dask scheduler is lost: {error}") from None
            self._counted = time.monotonic()
        return max(self._threads, 1)

    def _outcome(self, remote: Any) -> Outcome:
        try:
            pickled, versions = remote.result()
        except distributed.KilledWorker:
            message = "each Dask worker that took this run died"
            return Outcome(TaskFailure(BETWEEN_RUNS, "error", message))
        except distributed.CancelledError as error:
            raise InputError(f"the Dask scheduler is lost, or dropped a task: {error}") from None
        _check_versions(versions)
        outcome: Outcome = pickle.loads(pickled)
        return outcome

    def submit(self, task: Task) -> Future[Outcome]:
        """Start a task on any worker."""
        future: Future[Outcome] = Future()

        def finish(remote: Any) -> None:
            try:
                future.set_result(self._outcome(remote))
            except BaseException as error:
                future.set_exception(error)
            self._running.discard(remote)

        message = self._pickler.message(task)
        key = f"optarena-task-{uuid.uuid4().hex}"
        remote = self._client.submit(
            run_remotely, self._plan_id, self._deployment, message, key=key
        )
        self._running.add(remote)
        remote.add_done_callback(finish)
        return future

    def release(self) -> None:
        """Cancel the tasks that are left, and end the processes that ran them."""
        if self._deployment is not None and self._client.status == "running":
            deployment, self._deployment = self._deployment, None
            with suppress(OSError):
                self._client.cancel([*self._running, deployment])
                self._client.run(end_plan, self._plan_id, on_error="ignore")

    def close(self) -> None:
        """Disconnect, unless the client is the caller's."""
        self.release()
        if not self._borrowed:
            self._client.close()
