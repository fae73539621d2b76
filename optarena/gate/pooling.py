"""Tests that pool an optimizer's cells, for a change that no single cell has the runs to show.

There are two. The first asks whether the optimizer's runs got worse on the whole. The second asks
whether more of its cells got worse, beyond the tolerance, than chance would explain; gains in other
cells cannot hide that.

Cells that share their random streams are not independent, so they form a group. The first test adds
up a group's cells run by run, and the second takes one p-value from each group.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from optarena.analysis.stats import sign_test, truncated_product, wilcoxon
from optarena.gate.compare import Change, Criteria, Measure
from optarena.results.settings import Problems
from optarena.typing import Floats


@dataclass(frozen=True, eq=False)
class PooledChange:
    """How one measure moved over the cells of one optimizer."""

    optimizer: str
    measure: Measure
    cells: Sequence[Change]
    p_worse: float
    p_better: float
    """Each is 1 unless the change is beyond the tolerance."""


def group_of(problem: Mapping[str, Any], samples: int) -> Hashable:
    """A key that cells share if chance may move their runs together."""
    if samples == 1 and problem["x0"] is not None:
        # Only rounding varies here, and it moves all the problems made of one function alike.
        return problem["function"], problem["dimension"], str(problem["x0"])
    return problem["name"], problem["dimension"], problem["seed"]


def _sums_by_run(group: Sequence[Change]) -> Floats:
    sums = np.zeros(max(len(cell.steps) for cell in group))
    for cell in group:
        sums[: len(cell.steps)] += np.where(np.isnan(cell.steps), 0.0, cell.steps)
    return sums.round(9)  # the order of the cells must not break a tie


def _p_beyond(cell: Change, tolerance: float) -> float:
    """The p-value for a cell's having got worse by more than the tolerance."""
    if cell.harm <= tolerance:
        return 1.0
    steps = cell.steps[~np.isnan(cell.steps)]
    if cell.measure != "success":
        return wilcoxon(steps, np.full(len(steps), tolerance), "greater")
    forgiven = round(tolerance * len(steps) / 2)  # a loss that counts as a gain makes up for two
    return float(sign_test((steps > 0).sum() - forgiven, (steps < 0).sum() + forgiven, "less"))


def _pool(cells: Sequence[Change], problems: Problems, tolerance: float) -> PooledChange:
    groups: dict[Hashable, list[Change]] = defaultdict(list)
    for cell in cells:
        groups[group_of(problems[cell.key[1:]], len(cell.steps))].append(cell)
    harm = np.mean([cell.harm for cell in cells])
    p_worse = p_better = 1.0
    if abs(harm) > tolerance:
        sums = np.concatenate([_sums_by_run(group) for group in groups.values()])
        if harm > 0:
            p_worse = wilcoxon(sums, np.zeros_like(sums), "greater")
        else:
            p_better = wilcoxon(sums, np.zeros_like(sums), "less")
    if len(groups) > 1:
        # Bonferroni's correction, first within each group and then for making two tests.
        p_values = [
            len(group) * min(_p_beyond(cell, tolerance) for cell in group)
            for group in groups.values()
        ]
        p_worse = min(2 * p_worse, 2 * truncated_product(p_values), 1.0)
    return PooledChange(cells[0].key[0], cells[0].measure, cells, p_worse, p_better)


def pooled_changes(
    tests: Sequence[Change], problems: Problems, criteria: Criteria
) -> Iterator[PooledChange]:
    """A test for each optimizer and measure that has several cells, unless no run has changed.

    Which runs have changed says nothing of the direction, so choosing by it biases no test.
    """
    pools: dict[tuple[str, Measure], list[Change]] = defaultdict(list)
    for test in tests:
        # Costs that are just as they were would only dilute the mean of those that moved.
        if test.measure == "success" or test.moved:
            pools[test.key[0], test.measure].append(test)
    for (_, measure), cells in pools.items():
        if len(cells) > 1 and any(cell.moved for cell in cells):
            yield _pool(cells, problems, criteria.tolerance(measure))
