"""Carries out a plan: tasks to an executor, records to the store."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from optarena.errors import InputError
from optarena.executors.local import run_here, run_in_workers, usable_cores
from optarena.plan import Plan, Task
from optarena.results import Results
from optarena.store.folder import claim_folder, new_manifest, write_folder
from optarena.store.table import to_table
from optarena.suite import SuiteLike, plan_suite


def run_plan(
    plan: Plan,
    out: Path | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: Any = None,
    on_task: Callable[[Task], None] = lambda task: None,
) -> Results:
    """Run a plan's tasks, longest first, and call `on_task` as each one finishes."""
    jobs = usable_cores() if jobs is None else jobs
    if jobs < 0:
        raise InputError(f"jobs is {jobs}; use 0 or more")
    if out:
        claim_folder(out)
    tasks = [task for cell in plan.cells for task in cell.tasks(jobs)]
    tasks.sort(key=lambda task: -task.seconds)
    tables = []
    for task, records in run_in_workers(tasks, min(jobs, len(tasks))) if jobs else run_here(tasks):
        tables.append(to_table(task.cell.key, records))
        on_task(task)
    table, manifest = pa.concat_tables(tables), new_manifest(plan)
    if out:
        write_folder(out, table, manifest)
    return Results(table, manifest, out)


def run(
    suite: SuiteLike,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    scheduler: Any = None,
) -> Results:
    """Run a suite, given as a path or a dict. Nothing is written unless `out` names a folder.

    `jobs` is the number of worker processes: by default the usable cores, and with 0 the suite
    runs in the calling process.
    """
    return run_plan(plan_suite(suite), None if out is None else Path(out), jobs, resume, scheduler)
