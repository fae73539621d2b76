"""Decides which changes count, so that the whole suite keeps to one chance of a false alarm."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias, TypeVar

from optarena.analysis.stats import holm
from optarena.gate.compare import Change, Criteria
from optarena.gate.pooling import PooledChange, pooled_changes
from optarena.results.settings import Problems

Direction: TypeAlias = Literal["worse", "better"]
_Test = TypeVar("_Test", Change, PooledChange)

POOLED_SHARE = 0.3
"""The share of the level that the pooled tests get, if there are any."""
SUCCESS_SHARE = 2 / 3
"""The share of the rest that single cells' tests of success get. They have the least power."""


def _significant(
    family: Sequence[_Test], share: float, level: float
) -> Iterator[tuple[_Test, Direction, float]]:
    worse = holm([test.p_worse for test in family]) / share
    better = holm([test.p_better for test in family]) / share
    for test, p_worse, p_better in zip(family, worse.tolist(), better.tolist(), strict=True):
        if p_worse <= level:
            yield test, "worse", p_worse
        elif p_better <= level:
            yield test, "better", p_better


def decide(
    tests: Sequence[Change], problems: Problems, criteria: Criteria
) -> Iterator[tuple[Change | PooledChange, Direction, float]]:
    """The changes that are significant and beyond their tolerance, with corrected p-values."""
    pooled = list(pooled_changes(tests, problems, criteria))
    rest = 1 - POOLED_SHARE if pooled else 1.0
    successes = [test for test in tests if test.measure == "success"]
    costs = [test for test in tests if test.measure != "success"]
    for family, share in ((successes, SUCCESS_SHARE), (costs, 1 - SUCCESS_SHARE)):
        for test, direction, p in _significant(family, rest * share, criteria.level):
            harm = test.harm if direction == "worse" else -test.harm
            if harm > criteria.tolerance(test.measure):
                yield test, direction, p
    yield from _significant(pooled, POOLED_SHARE, criteria.level)
