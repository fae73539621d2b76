"""What a problem's runs are measured against. A baseline fixes it for all later runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from optarena.problem.probe import Probe
from optarena.results import CellResults
from optarena.results.cell import PRECISION
from optarena.typing import Floats

_ERRORS_IN_TOLERANCE = 6
"""Where scores are noisy, the tolerance is at least this many of their standard errors."""
_ROUNDINGS_IN_TOLERANCE = 16
"""A baseline meets runs from other machines, which may round the best value differently."""


@dataclass(frozen=True, eq=False)
class Standard:
    """What counts as a run's success, and what its final gap is measured from."""

    success: Literal["rule", "goal", "none"] = "rule"
    """The suite's success rule; reaching `reference` plus `tolerance`; or nothing."""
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
        """The gap, as it is kept, below which runs tie."""
        if self.reference is None:
            return float(self.tolerance)
        return 1 / _ERRORS_IN_TOLERANCE if self.noisy else 1.0

    def gaps(self, values: Floats) -> Floats:
        """Final values as tolerances above the reference, which no change of units alters."""
        assert self.reference is not None
        with np.errstate(over="ignore"):
            gaps: Floats = (values - self.reference) / self.tolerance
        return np.where(np.isnan(gaps), np.inf, gaps)


def least_regret(problem: Mapping[str, Any]) -> float:
    """The regret below which runs tie: 1e-8, unless success asks for less."""
    rule = problem["success"]
    if rule["measure"] != "regret":
        return PRECISION
    return float(np.clip(rule["threshold"], 1e-16, PRECISION))


def standard_of(cell: CellResults) -> Standard:
    """The standard that a baseline sets for the problem of one of its cells."""
    scoring = cell.scoring
    by_rule = scoring.basis == "success"
    if by_rule and scoring.optimum_known:
        return Standard("rule", None, least_regret(cell.case))
    rounding = Probe(**cell.case["probe"] or {}).precision * np.abs(cell.reference)
    least = np.fmax(_ROUNDINGS_IN_TOLERANCE * rounding, _ERRORS_IN_TOLERANCE * scoring.score_error)
    tolerance = np.maximum(cell.tolerance, least)
    if by_rule:
        return Standard("rule", cell.reference, tolerance)
    return Standard("goal", cell.reference, tolerance, noisy=scoring.score_error > 0)
