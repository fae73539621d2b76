"""The rules that every optimizer keeps, checked on the points that it asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from optarena.errors import InputError
from optarena.plan.model import Cell, Task
from optarena.plugin.registry import registry
from optarena.plugin.specs import Needs
from optarena.suite import plan_suite
from optarena.testing.failure import ConformanceError
from optarena.testing.tracing import RecordingProblem, Trace, trace, trace_in_new_process

_BATCH = (0, 1, 2, 3, 4, 5)
_OTHER_BATCHES = ((0, 6, 2, 7, 4, 8), (9, 1, 10, 3, 11, 5), (5, 2), (1,))
"""The same runs beside other neighbours, and then in other places of smaller batches."""

_UNREPEATABLE = "is not repeatable from its seed"
_USE_RNG = "take every random number from `run.rng` or `batch.rng`, and seed libraries from it"
_STATEFUL = "carries state from run to run"
_KEEP_LOCAL = "keep state in local variables or on `self`, not in a module or a class"


def _first_difference(first: Trace, second: Trace) -> int | None:
    """The index of the first evaluation at which two runs differ, if they do."""
    for index, (a, b) in enumerate(zip(first.points, second.points, strict=False)):
        if (a != b).any():
            return index
    shorter, longer = sorted((len(first.points), len(second.points)))
    return shorter if shorter < longer or first.status != second.status else None


def _is_rounding(first: Trace, second: Trace, index: int) -> bool:
    """Whether two runs differ by no more than a float32 network's sums vary with the batch size."""
    if not 0 < index < min(len(first.points), len(second.points)):
        return False
    point = first.points[index]
    step = np.abs(point - first.points[index - 1]).max()
    gap = np.abs(point - second.points[index]).max()
    return bool(gap <= 1e-4 * step + 1e-6 * np.abs(point).max())


def _difference(
    task: Task, first: Mapping[int, Trace], second: Mapping[int, Trace], exact: bool = True
) -> str:
    """Where the runs that two sets of traces share first differ, or an empty string."""
    for run in sorted(first.keys() & second.keys()):
        index = _first_difference(first[run], second[run])
        if index is not None and (exact or not _is_rounding(first[run], second[run], index)):
            return f"run {run} in {task.cell.case.dimension}-D differs at evaluation {index + 1}"
    return ""


def _cells(
    entry: Mapping[str, Any], dimensions: Sequence[int], budget: int | str, needs: Needs
) -> Sequence[Cell]:
    """Bounded problems and, unless the optimizer needs bounds, an unbounded one."""
    boxes = [(dimension, "bounds") for dimension in dimensions]
    if not needs.bounds:
        boxes.append((dimensions[0], "start"))
    problems = [
        {"name": RecordingProblem(), "label": key, "dimension": dimension, key: [-5, 5]}
        for dimension, key in boxes
    ]
    return plan_suite({"budget": budget, "optimizers": [entry], "problems": problems}).cells


def _check_runs(cell: Cell, traces: Mapping[int, Trace], needs: Needs) -> None:
    name, case = cell.entry.name, cell.case
    kind = "a bounded" if case.label == "bounds" else "an unbounded"
    where = f"on {kind} {case.dimension}-D bowl"
    for run in traces.values():
        if run.status == "error":
            raise ConformanceError(f"{name} fails {where}: {run.message}")
        if run.status != "skipped" and not len(run.points):
            raise ConformanceError(f"{name} evaluates nothing {where}")
        if run.used_gradient and not needs.gradient:
            raise ConformanceError(
                f"{name} uses gradients without declaring so; give it `needs=Needs(gradient=True)`"
            )


def _not_repeated(task: Task, difference: str, new_process: bool) -> ConformanceError:
    """Name the cause. Only stray randomness makes the first runs of two new processes differ."""
    fault, remedy = f"{_UNREPEATABLE}, or {_STATEFUL}", f"{_USE_RNG}; {_KEEP_LOCAL}"
    if new_process:
        (first,), (second,) = (trace_in_new_process([task]) for _ in range(2))
        stray = _difference(task, first, second)
        fault, remedy = (_UNREPEATABLE, _USE_RNG) if stray else (_STATEFUL, _KEEP_LOCAL)
    return ConformanceError(f"{task.cell.entry.name} {fault}: {difference} when repeated; {remedy}")


def _check_rows(task: Task, together: Mapping[int, Trace]) -> None:
    for runs in _OTHER_BATCHES:
        if found := _difference(task, together, trace(Task(task.cell, runs)), exact=False):
            raise ConformanceError(
                f"{task.cell.entry.name} lets the rows of a batch affect each other: {found} in"
                " another batch; reduce within rows only, and pass `where` to any draw or"
                " evaluation that only some rows need"
            )


def check_optimizer(
    optimizer: Any,
    options: Mapping[str, Any] | None = None,
    *,
    needs: Needs | None = None,
    dimensions: Sequence[int] = (2, 5),
    budget: int | str = "30*D",
    new_process: bool = True,
) -> None:
    """Raise `ConformanceError` unless an optimizer keeps the rules that fair results rest on.

    It must run without error, repeat itself from its seed, carry nothing from run to run, declare
    its gradients, and keep the rows of a batch apart.

    `optimizer` is a registered name, "file.py:name", a function, a class or an object. A registered
    one has its spec's `needs`. It runs with `options` in each of `dimensions`, for `budget`
    evaluations. `new_process=False` saves a second or two, but misses faults that stay the same
    throughout a process, such as a cache that the first run fills.
    """
    __tracebackhide__ = True
    if needs is None:
        registered = isinstance(optimizer, str) and ":" not in optimizer
        needs = registry().optimizers.find(optimizer).spec.needs if registered else Needs()
    if not dimensions:
        raise InputError("dimensions is empty; give at least one")
    least, most = needs.min_dimension, needs.max_dimension
    allowed = sorted({min(max(d, least), most or max(d, least)) for d in dimensions})
    cells = _cells({"name": optimizer, "options": dict(options or {})}, allowed, budget, needs)
    name, lock_step = cells[0].entry.name, cells[0].entry.lock_step
    tasks = [Task(cell, runs) for cell in cells for runs in ([_BATCH] if lock_step else [[0], [1]])]

    # The repeat runs the tasks backwards, so that each one follows different runs.
    elsewhere = trace_in_new_process(tasks[::-1]) if new_process else None
    first = [trace(task) for task in tasks]
    for task, traces in zip(tasks, first, strict=True):
        _check_runs(task.cell, traces, needs)
    runs = [run for traces in first for run in traces.values()]
    if all(run.status == "skipped" for run in runs):
        raise ConformanceError(
            f"{name} skipped every run, so nothing is checked: {runs[0].message}"
        )
    repeats = elsewhere or [trace(task) for task in tasks[::-1]]
    for task, traces, repeat in zip(tasks, first, repeats[::-1], strict=True):
        if found := _difference(task, traces, repeat):
            raise _not_repeated(task, found, new_process)
    if lock_step:
        for task, traces in zip(tasks, first, strict=True):
            _check_rows(task, traces)
