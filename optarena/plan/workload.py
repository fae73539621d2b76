"""Which of a plan's runs to do, and the tasks that they make."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from optarena.errors import InputError, suggestion
from optarena.plan.model import Case, Cell, Entry, Plan, Task
from optarena.plugin.registry import matches

Workload: TypeAlias = dict[Cell, Sequence[int]]
"""Run indices, in rising order."""


def entries_and_cases(plan: Plan) -> list[Entry | Case]:
    """A plan's optimizers and then its problems, in the order of the manifest."""
    entries, cases = (cell.entry for cell in plan.cells), (cell.case for cell in plan.cells)
    return [*dict.fromkeys(entries), *dict.fromkeys(cases)]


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
    """Filters on a plan's runs. An empty one lets all through, and labels may be globs."""

    optimizers: Sequence[str] = ()
    problems: Sequence[str] = ()
    dimensions: Sequence[int] = ()
    runs: Sequence[int] = ()

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def of(self, plan: Plan) -> Workload:
        """The runs that pass."""
        cells = _labelled(list(plan.cells), self.optimizers, lambda c: c.key[0], "--optimizer")
        cells = _labelled(cells, self.problems, lambda cell: cell.key[1], "--problem")
        dimensions = sorted({cell.case.dimension for cell in cells})
        for dimension in set(self.dimensions) - set(dimensions):
            raise InputError(f"--dimension is {dimension}; use {' or '.join(map(str, dimensions))}")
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

    One task of each optimizer goes ahead, so that a fault shows early, and workers compile
    different optimizers and share the result.
    """
    order = sorted(workload, key=lambda cell: -next(cell.tasks(workers, workload[cell])).seconds)
    streams = [_cell_tasks(cell, workload[cell], workers) for cell in order]
    leaders: dict[str, Iterator[Task]] = {}
    for cell, stream in zip(order, streams, strict=True):
        leaders.setdefault(cell.entry.name, stream)
    yield from map(next, leaders.values())
    yield from chain.from_iterable(streams)
