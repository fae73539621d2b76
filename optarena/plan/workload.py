"""Which of a plan's runs to do, and the tasks that they make."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import TypeAlias

from optarena.errors import InputError, suggestion
from optarena.plan.model import Cell, Plan, Task
from optarena.plugin.registry import matches

Workload: TypeAlias = dict[Cell, Sequence[int]]
"""The indices of each cell's runs, in rising order."""

_TASK_SECONDS = 0.5
_BATCH_SECONDS = 10.0
_BATCH_ROWS = 1024
_TASK_NUMBERS = 2**23
"""About the most floats that one task's points and rotation matrices may take."""


def _labelled(
    cells: list[Cell], patterns: Sequence[str], label: Callable[[Cell], str], option: str
) -> list[Cell]:
    labels, chosen = dict.fromkeys(map(label, cells)), set()
    for pattern in patterns:
        found = [pattern] if pattern in labels else [n for n in labels if matches(n, pattern)]
        if not found:
            remedy = suggestion(pattern, labels)
            raise InputError(f"{option} is {pattern!r}, which labels nothing to run; {remedy}")
        chosen.update(found)
    return [cell for cell in cells if not patterns or label(cell) in chosen]


@dataclass(frozen=True)
class Selection:
    """Filters on a plan's runs. An empty filter selects everything, and labels may be globs."""

    optimizers: Sequence[str] = ()
    problems: Sequence[str] = ()
    dimensions: Sequence[int] = ()
    runs: Sequence[int] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def of(self, plan: Plan) -> Workload:
        """The runs of a plan that the filters select."""
        cells = _labelled(list(plan.cells), self.optimizers, lambda c: c.entry.label, "--optimizer")
        cells = _labelled(cells, self.problems, lambda c: c.case.label, "--problem")
        dimensions = sorted({cell.case.dimension for cell in cells})
        if absent := set(self.dimensions) - set(dimensions):
            choices = " or ".join(map(str, dimensions))
            raise InputError(f"--dimension is {min(absent)}; use {choices}")
        cells = [cell for cell in cells if cell.case.dimension in (self.dimensions or dimensions)]
        most, runs = max(cell.case.runs for cell in cells), sorted(set(self.runs))
        if runs and runs[-1] >= most:
            raise InputError(f"--run is {runs[-1]}; use a run from 0 to {most - 1}")
        if not runs:
            return {cell: range(cell.case.runs) for cell in cells}
        chosen = {cell: [run for run in runs if run < cell.case.runs] for cell in cells}
        return {cell: indices for cell, indices in chosen.items() if indices}


def pieces(runs: Sequence[int], size: int) -> Iterator[Sequence[int]]:
    """The runs in groups of `size`, or of one if `size` is less. The last may be smaller."""
    size = max(size, 1)
    return (runs[first : first + size] for first in range(0, len(runs), size))


def _task_size(cell: Cell, runs: int, workers: int) -> int:
    """How many of a cell's runs one task takes. A lock-step batch depends on the cell alone."""
    case, seconds = cell.case, max(cell.seconds_per_run, 1e-9)
    if cell.entry.lock_step:
        size = max(int(_BATCH_SECONDS / seconds), 1 if case.cost > 1e-5 else 64)
        if case.pointwise:
            size = min(size, math.ceil(case.runs / 8))
    else:
        size = min(int(_TASK_SECONDS / seconds), math.ceil(runs / (4 * max(workers, 1))))
    numbers_per_run = case.dimension * (case.dimension if case.rotate else 32)
    return max(1, min(size, _BATCH_ROWS, _TASK_NUMBERS // numbers_per_run))


def _cell_tasks(cell: Cell, runs: Sequence[int], size: int) -> Iterator[Task]:
    if cell.entry.lock_step and len(runs) < cell.case.runs:
        return (Task(cell, list(batch)) for _, batch in groupby(runs, lambda run: run // size))
    return (Task(cell, piece) for piece in pieces(runs, size))


def tasks_of(workload: Workload, workers: int) -> Iterator[Task]:
    """The tasks, longest first. Lock-step batches keep the bounds that the full plan gives them.

    One task of each optimizer comes first. A fault then shows early, and the workers compile
    different optimizers and share them through the cache.
    """
    sizes = {cell: _task_size(cell, len(runs), workers) for cell, runs in workload.items()}
    order = sorted(workload, key=lambda c: -c.seconds_per_run * min(sizes[c], len(workload[c])))
    streams = [_cell_tasks(cell, workload[cell], sizes[cell]) for cell in order]
    leaders: dict[str, Iterator[Task]] = {}
    for cell, stream in zip(order, streams, strict=True):
        leaders.setdefault(cell.entry.name, stream)
    yield from map(next, leaders.values())
    yield from chain.from_iterable(streams)
