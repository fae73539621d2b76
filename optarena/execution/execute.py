"""Carries out a plan: it sends tasks to an executor and their records to the store."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from optarena.errors import InputError
from optarena.execution.probing import take_probes, with_probes
from optarena.execution.scheduler import Executor, run_tasks
from optarena.plan.model import Cell, Plan, Task
from optarena.plan.workload import Selection, Workload, tasks_of
from optarena.results import Results
from optarena.store.columns import row_bytes, to_table
from optarena.store.folder import read_manifest
from optarena.store.provenance import Provenance
from optarena.store.resume import EarlierRows, review
from optarena.store.sink import open_sink
from optarena.store.writer import disk_errors, has_results

_EVERYTHING = Selection()


def _still_to_do(workload: Workload, reuse: EarlierRows) -> Workload:
    left: Workload = {}
    for cell, runs in workload.items():
        if cell.key in reuse.runs:
            runs = np.setdiff1d(runs, np.concatenate(reuse.runs[cell.key])).tolist()
        if runs:
            left[cell] = runs
    return left


def _earlier_manifest(out: Path | None, resume: bool) -> dict[str, Any] | None:
    """The manifest of the results to resume, if any. Refuses a folder that may not be written."""
    if out is None:
        if resume:
            raise InputError("there is no folder to resume; name it with --out, or `out=`")
        return None
    with disk_errors(out):
        return read_manifest(out) if has_results(out, resume) else None


def _check_memory(workload: Workload) -> None:
    """Refuse a suite whose rows do not fit in memory, as it could neither finish nor load."""
    size = cache(row_bytes)
    needed = sum(len(runs) * size(cell.case) for cell, runs in workload.items())
    if needed > (memory := psutil.virtual_memory().total):
        raise InputError(
            f"the rows of this suite take {needed / 1e9:,.1f} GB, and this machine has"
            f" {memory / 1e9:,.1f} GB of memory; split the suite, or lower `runs`"
        )


def preview(
    plan: Plan, out: Path | None, resume: bool, selection: Selection = _EVERYTHING
) -> tuple[Workload, EarlierRows]:
    """What running would do and what it would reuse. Nothing is written."""
    reuse = EarlierRows()
    if (earlier := _earlier_manifest(out, resume)) and out:
        plan = with_probes(plan, (), earlier)
        reuse = review(out, plan, Provenance(plan))
    return _still_to_do(selection.of(plan), reuse), reuse


def _printed(task: Task, output: str) -> str:
    """What a task printed, under a heading for the log."""
    if not output:
        return ""
    (optimizer, problem, dimension), runs = task.cell.key, task.runs
    which = f"run {runs[0]}" if len(runs) == 1 else f"runs {runs[0]} to {runs[-1]}"
    return f"--- {optimizer} on {problem} {dimension}-D, {which}\n{output.rstrip()}\n"


def execute(
    plan: Plan,
    executor: Executor,
    out: Path | None = None,
    resume: bool = False,
    selection: Selection = _EVERYTHING,
    on_start: Callable[[Workload, EarlierRows], None] = lambda workload, reuse: None,
    on_task: Callable[[Cell, int, float], None] = lambda cell, runs, seconds: None,
    on_probed: Callable[[Plan], None] = lambda plan: None,
) -> Results:
    """Run the selected runs of a plan on an executor, and store them in `out` if it is given.

    `on_probed` gets the plan with its probes before anything is written, and may raise to refuse
    it. `on_start` gets the runs to do and the rows that are reused. After each task, `on_task` gets
    its cell, the number of runs that it finished and the seconds that they took.
    """
    earlier = _earlier_manifest(out, resume)
    workload = selection.of(plan)
    _check_memory(workload)
    executor.prepare(plan)
    try:
        probes = take_probes(plan, workload, executor)
        plan = with_probes(plan, probes, earlier)
        on_probed(plan)
    except BaseException:
        executor.release()
        raise
    with open_sink(plan, out, resume) as sink:
        try:
            for task, _, outcome in probes:
                sink.note(outcome.usage, _printed(task, outcome.output))
            workload = _still_to_do(selection.of(plan), sink.reuse)
            on_start(workload, sink.reuse)
            tasks = tasks_of(workload, executor.workers)
            for task, records, outcome in run_tasks(executor, tasks, plan.timeout):
                sink.note(outcome.usage, _printed(task, outcome.output))
                if records is None:
                    continue
                table = to_table(task.cell.key, records)
                sink.add(table)
                on_task(task.cell, table.num_rows, outcome.seconds or records["seconds"].sum())
        finally:
            executor.release()
        return Results(*sink.finish(), out)
