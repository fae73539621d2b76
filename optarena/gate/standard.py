"""What a problem's runs are measured against. A baseline fixes it for all later runs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from optarena.results import CellResults, Scoring
from optarena.results.answers import STANDARD_ERRORS
from optarena.results.scoring import PRECISION
from optarena.typing import Floats

_FINEST_REGRET = 1e-16
_ROUNDINGS_IN_TOLERANCE = 16
"""A baseline meets runs from other machines, which may round the best value differently."""


@dataclass(frozen=True, eq=False)
class Standard:
    """What counts as a run's success, and what its final gap is measured from."""

    success: Literal["rule", "goal", "none"] = "rule"
    """Success is to meet the suite's rule, or to reach `goal`, or else it is not defined."""
    reference: Floats | None = None
    """For each run, the baseline's best value. If there is none, gaps are regrets."""
    tolerance: Floats | float = PRECISION
    """The least gap that counts. A gap from `reference` is kept in this unit."""
    noisy: bool = False
    """Whether the goal is too close to the scores' own error for a success rate to mean much."""

    @property
    def has_success(self) -> bool:
        """Whether the share of runs that succeed is tested."""
        return self.success != "none" and not self.noisy

    @property
    def goal(self) -> Floats:
        """For each run, the highest value that counts as the reference."""
        assert self.reference is not None
        return self.reference + self.tolerance

    @property
    def least_gap(self) -> float:
        """The gap below which runs tie, in the unit of `Outcomes.values`."""
        if self.reference is None:
            return float(self.tolerance)
        return 1 / STANDARD_ERRORS if self.noisy else 1.0

    def gaps(self, values: Floats) -> Floats:
        """Final values as tolerances above the reference, which no change of units alters."""
        assert self.reference is not None
        with np.errstate(over="ignore"):
            gaps: Floats = (values - self.reference) / self.tolerance
        return np.where(np.isnan(gaps), np.inf, gaps)


def least_regret(scoring: Scoring) -> float:
    """The regret below which runs tie. Unlike in ranks, even a success threshold of 0 lowers it."""
    asks_for_zero = scoring.rule.measure == "regret" and scoring.rule.threshold < _FINEST_REGRET
    return _FINEST_REGRET if asks_for_zero else scoring.precision


def standard_of(cell: CellResults) -> Standard:
    """The standard that a baseline sets for the problem of one of its cells."""
    scoring = cell.scoring
    by_rule = scoring.basis == "success"
    if by_rule and scoring.optimum_known:
        return Standard("rule", None, least_regret(scoring))
    rounding = scoring.rounding * np.abs(cell.reference)
    least = np.fmax(_ROUNDINGS_IN_TOLERANCE * rounding, STANDARD_ERRORS * scoring.score_error)
    tolerance = np.maximum(cell.tolerance, least)
    if by_rule:
        return Standard("rule", cell.reference, tolerance)
    return Standard("goal", cell.reference, tolerance, noisy=scoring.score_error > 0)
