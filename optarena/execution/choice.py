"""Picks the executor that `jobs` and `scheduler` ask for."""

from __future__ import annotations

from contextlib import closing
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any

from optarena.errors import InputError
from optarena.plugin.specs import install_command

if TYPE_CHECKING:
    from optarena.execution.scheduler import Executor


def open_executor(
    jobs: int | None, scheduler: Any = None, keep_warm: bool = True
) -> closing[Executor]:
    """An executor, for a `with` block. Local workers start at once.

    With `keep_warm`, local workers that have run only plugins wait a while for the next suite.
    """
    if scheduler is not None:
        if jobs is not None:
            raise InputError("`jobs` is for local workers; leave it out when a scheduler is given")
        if find_spec("distributed") is None:
            raise InputError(f"a scheduler needs Dask: {install_command('dask')}")
        from optarena.execution.dask.cluster import Cluster

        return closing(Cluster(scheduler))
    if jobs is not None and (not isinstance(jobs, Integral) or jobs < 0):
        raise InputError(f"jobs is {jobs!r}; use a whole number, 0 or more")
    if jobs == 0:
        from optarena.execution.in_process import InProcessExecutor

        return closing(InProcessExecutor())
    from optarena.execution.local import LocalWorkers

    return closing(LocalWorkers(jobs, keep_warm))
