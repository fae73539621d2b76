"""`optarena.run`. Heavy imports wait until the workers have started, so that the two overlap."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from optarena.executors.choice import open_executor

if TYPE_CHECKING:
    from optarena.plan import Plan
    from optarena.results import Results
    from optarena.suite import SuiteLike


def run_plan(
    plan: Plan,
    out: Path | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: Any = None,
    on_probed: Callable[[Plan], None] = lambda plan: None,
) -> Results:
    """Run a plan. The arguments are those of `run`, and of `execute`."""
    with open_executor(jobs, scheduler) as executor:
        from optarena.execution import execute

        return execute(plan, executor, out, resume, on_probed=on_probed)


def run(
    suite: SuiteLike,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: Any = None,
) -> Results:
    """Run a suite, given as a path or a dict. Nothing is written unless `out` names a folder.

    `jobs` is the number of worker processes: by default up to the usable cores, and with 0 the
    suite runs in the calling process. `resume` keeps the rows in `out` that still stand.
    `scheduler` is a Dask client, or a scheduler's address, whose workers replace local ones.
    """
    folder = None if out is None else Path(out).expanduser().absolute()
    with open_executor(jobs, scheduler) as executor:
        from optarena.execution import execute
        from optarena.suite import plan_suite

        return execute(plan_suite(suite), executor, folder, resume)
