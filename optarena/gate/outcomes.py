"""What the gate keeps of a cell's runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from optarena.gate.standard import Standard
from optarena.results import CellResults
from optarena.results.answers import stored_column
from optarena.typing import Floats, Ints, Mask

FAILED_STATUSES = ("error", "timeout", "skipped")
SAME_GAP = 0.01
"""Two final gaps are the same if they differ by less than this share."""


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One cell's runs, in order, as its problem's `Standard` judges them."""

    evaluations: Ints
    """The evaluations to success, or 0 for a run that did not succeed."""
    values: Floats | None = None
    """The final gaps of the runs that `gaps_kept` picks, if any, with NaN for the others."""
    failures: dict[str, int] = field(default_factory=dict)
    """How many runs ended in each of `FAILED_STATUSES`, where any did."""
    period: int | None = None
    """If the runs are copies, each is the same as the run this many before it."""
    surpassed: Mask | bool = False
    """The runs that ended clearly below the baseline's best value. A baseline has none."""
    evaluations_to_end: Ints | None = None
    """If most runs miss the goal, the evaluations that each took to its own final gap, or 0."""

    def __len__(self) -> int:
        return len(self.evaluations)

    @cached_property
    def won(self) -> Mask:
        """The runs that succeeded."""
        return self.evaluations > 0

    @cached_property
    def successes(self) -> int:
        """How many runs succeeded."""
        return int(self.won.sum())

    @property
    def samples(self) -> int:
        """How many runs there are, not counting copies."""
        return self.period or len(self)

    @property
    def ran(self) -> bool:
        """Whether any run ended without an error, a timeout or a skip."""
        return sum(self.failures.values()) < len(self)


def gaps_kept(won: Mask, standard: Standard) -> Mask:
    """The runs whose final gaps are compared. If most runs succeed, there are none."""
    if not standard.has_success:
        return np.ones_like(won)
    return ~won if won.mean() < 0.5 else np.zeros_like(won)


def period_of(rows: Ints | Floats, problem: Mapping[str, Any]) -> int | None:
    """The period with which runs repeat, if all are alike, or all those of each instance are.

    Runs that agree only in part are not copies, since a random optimizer may often end alike.
    """
    for period in (1, len(problem["instances"])):
        if 0 < period < len(rows) and np.array_equal(rows[period:], rows[:-period], equal_nan=True):
            return period
    return None


def _rounded(values: Floats) -> Floats:
    return np.array([f"{value:.4g}" for value in values.tolist()], float)


def _whole_numbers(counts: Floats) -> Ints:
    return np.where(np.isinf(counts), 0, np.fmax(counts, 1)).astype(np.int64)


def _evaluations_to_end(cell: CellResults, standard: Standard) -> Ints:
    slack = np.maximum(SAME_GAP * (cell.values - standard.goal), standard.tolerance)
    return _whole_numbers(cell.evaluations_to_reach(cell.values + slack))


def outcomes_of(cell: CellResults, standard: Standard) -> Outcomes:
    """A whole cell's outcomes, rounded as a baseline holds them, so that equal runs compare equal.

    They rest on the stored rows and the standard alone, and not on what other optimizers found.
    """
    by_goal = standard.success == "goal"
    if standard.reference is None:
        gaps = np.where(np.isfinite(cell.values), stored_column(cell.table, "regret"), np.inf)
    else:
        gaps = standard.gaps(cell.values)
    if by_goal:
        counts = cell.evaluations_to_reach(standard.goal)
    else:
        won = (stored_column(cell.table, "success") == 1) & (standard.success == "rule")
        counts = np.where(won, stored_column(cell.table, "evaluations_to_success"), np.inf)
    evaluations = _whole_numbers(counts)
    kept = gaps_kept(evaluations > 0, standard)
    values = to_end = None
    if kept.any():
        values = _rounded(np.where(kept, gaps, np.nan))
        if by_goal and not standard.noisy:
            to_end = np.where(kept, _evaluations_to_end(cell, standard), 0)
    failures = {status: int((cell.status == status).sum()) for status in FAILED_STATUSES}
    return Outcomes(
        evaluations,
        values,
        failures={status: count for status, count in failures.items() if count},
        period=period_of(cell.originals, cell.case),
        surpassed=by_goal & (gaps < -1),
        evaluations_to_end=to_end,
    )
