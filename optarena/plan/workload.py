"""Which of a plan's runs to do, and the tasks that they make."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from optarena.errors import InputError, suggestion
from optarena.plan.model import Cell, Plan, Task
from optarena.plugin.registry import matches

Workload: TypeAlias = dict[Cell, Sequence[int]]
"""The indices of each cell's runs, in rising order."""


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


def _cell_tasks(cell: Cell, runs: Sequence[int], workers: int) -> Iterator[Task]:
    if not cell.entry.lock_step or len(runs) == cell.case.runs:
        yield from cell.tasks(workers, runs)
        return
    wanted = np.zeros(cell.case.runs, bool)
    wanted[list(runs)] = True
    for batch in cell.tasks(workers):
        if (chosen := wanted[batch.runs[0] : batch.runs[-1] + 1]).any():
            yield Task(cell, np.compress(chosen, batch.runs).tolist())


def tasks_of(workload: Workload, workers: int) -> Iterator[Task]:
    """The tasks, longest first. Lock-step batches keep the bounds that the full plan gives them.

    One task of each optimizer comes first. A fault then shows early, and the workers compile
    different optimizers and share them through the cache.
    """
    order = sorted(workload, key=lambda cell: -next(cell.tasks(workers, workload[cell])).seconds)
    streams = [_cell_tasks(cell, workload[cell], workers) for cell in order]
    leaders: dict[str, Iterator[Task]] = {}
    for cell, stream in zip(order, streams, strict=True):
        leaders.setdefault(cell.entry.name, stream)
    yield from map(next, leaders.values())
    yield from chain.from_iterable(streams)
