"""How the runs on one problem are scored: against its optimum, or against the best value found."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from optarena.plan.checkpoints import TARGETS
from optarena.results.answers import STANDARD_ERRORS, Answers
from optarena.results.optimum import disprove_optimum
from optarena.typing import Floats, Ints, Mask

PRECISION = 1e-8
"""COCO's last target. Regrets that differ by less tie when optimizers are compared."""
_ERRORS_IN_A_TARGET = 4
"""A hit must clear its target by two standard errors, so chance may miss any target within four."""
_SURE_DIGITS = 15


class Scoring(Answers):
    """How one problem is scored, given the answers of all its optimizers.

    The stored rows assume that the suite is right. The runs may show that its optimum is wrong, or
    that scores are too noisy for its success rule, so every measure asks this object and not the
    suite. Without any rows, it gives what the suite states.
    """

    maximized = False
    """Whether users see higher values as better. Stored values are always minimized."""

    def __init__(
        self, case: Mapping[str, Any], tables: Sequence[pa.Table] = (), targets: Floats = TARGETS
    ) -> None:
        """`targets` are the regrets whose hits the rows record. See `Answers` for the rest."""
        super().__init__(case, tables)
        self.targets = targets

    @cached_property
    def noise_dominates(self) -> bool:
        """Whether the scores' error is wider than the differences that would otherwise be ties."""
        if not self.score_error:
            return False
        if self.optimum_known:
            return self.score_error > self.precision
        return bool(STANDARD_ERRORS * self.score_error > self.exact_tolerances.median())

    @cached_property
    def too_noisy_for_success(self) -> bool:
        """Whether the suite's rule could be applied, were it not for the scores' error."""
        rule = self.rule
        if not self.score_error or not self._rule_applies or rule.measure == "distance":
            return False
        if rule.measure == "regret":
            return bool(self.score_error > rule.threshold)
        least = pd.Series(self.column("optimum_value")) if self.optimum_known else self._best
        return bool(self.score_error > (rule.threshold - least).abs().median())

    @property
    def _best(self) -> "pd.Series[float]":
        """The best value found in each group. Under noise it is a median, not the luckiest draw."""
        return self.least_median if self.noise_dominates else self.least

    @cached_property
    def _tolerances(self) -> "pd.Series[float]":
        """The tolerance of each group, widened for noise and for runs that were stopped."""
        found = self.exact_tolerances.clip(lower=STANDARD_ERRORS * self.score_error)
        if not self.cut_short:
            return found
        # A run that was stopped had no chance to go lower, so all such runs reach the goal. The
        # margin keeps the highest of them within it after rounding.
        stops = pd.Series(np.where(self.stopped, self.values, np.nan)).groupby(self.group).max()
        return found + (stops - self._best).fillna(0).clip(lower=0)

    def best_found(self, instances: Ints) -> Floats:
        """The best value found on each of these instances, or NaN if no run completed."""
        return np.array(self._best.reindex(self.groups(instances)), float)

    def tolerance(self, instances: Ints) -> Floats:
        """How far above the best value found a run on each instance may end and yet reach it."""
        return np.array(self._tolerances.reindex(self.groups(instances)), float)

    @cached_property
    def best_is_repeated(self) -> bool:
        """Whether a second run reached the best value found, besides the one that set it."""
        goals = self.best_found(self.group) + self.tolerance(self.group)
        return bool((self.values <= goals).sum() > 1)

    @cached_property
    def disproof(self) -> tuple[float, float] | None:
        """The stated optimum and a better value, if runs went clearly below it."""
        return disprove_optimum(self) if self.case["known_value"] else None

    @property
    def optimum_known(self) -> bool:
        """Whether an optimum's value is stated, and the runs have not disproved it."""
        return bool(self.case["known_value"]) and self.disproof is None

    @property
    def cut_short(self) -> bool:
        """Whether `stop_at_success` ended runs at an optimum that has been disproved."""
        return bool(self.disproof and not self._rule_applies and self.stopped.any())

    @cached_property
    def _rule_applies(self) -> bool:
        """Whether what the success rule needs to know of the optimum is known."""
        measure = self.rule.measure
        if measure == "regret":
            return self.optimum_known
        if measure == "distance" and self.case["known_point"] and self.disproof:
            # The value may be wrong and the point right. It is right if the best answer is there.
            return bool(self.column("success")[np.nanargmin(self.values)] == 1)
        return bool(measure == "value" or self.case["known_point"])

    @property
    def has_success(self) -> bool:
        """Whether success is defined: its rule applies, and scores are exact enough to judge it."""
        return self._rule_applies and not self.too_noisy_for_success

    @property
    def succeeds_at_once(self) -> bool:
        """Whether most runs meet the success rule with their first evaluation."""
        at_once = self.column("evaluations_to_success") == 1
        return self.has_success and bool(at_once.mean() > 0.5)

    @cached_property
    def basis(self) -> Literal["success", "reach", "score"]:
        """What ranks the optimizers first: their successes, reaching the best found, or scores."""
        if self.has_success and (self.optimum_known or (self.column("success") == 1).any()):
            return "success"
        return "score" if self.optimum_known or self.noise_dominates else "reach"

    @property
    def label(self) -> str:
        """The name of what a run is scored by, in tables and tests."""
        return "regret" if self.optimum_known else "value"

    @property
    def precision(self) -> float:
        """The least regret that tells two runs apart: 1e-8, unless success asks for less."""
        rule = self.rule
        finer = rule.measure == "regret" and 0 < rule.threshold < PRECISION
        return float(rule.threshold) if finer else PRECISION

    @cached_property
    def resolution(self) -> float:
        """The least difference between two values that is worth showing."""
        exact = self.precision if self.optimum_known else self.exact_tolerances.min()
        return float(np.fmax(exact, max(self.score_error, np.finfo(float).tiny)))

    @property
    def or_better(self) -> str:
        """The words that follow a value to include all the better ones."""
        return "or more" if self.maximized else "or less"

    def text(self, value: float, resolution: float | None = None) -> str:
        """A value of the objective, to six digits or as many more as the resolution calls for."""
        resolution = resolution or self.resolution
        value = float(value) + 0.0  # Adding zero turns -0.0 into 0.0.
        digits = 6
        if resolution < abs(value) < math.inf:
            first, last = (math.floor(math.log10(x)) for x in (abs(value), resolution))
            digits = max(first - last + 1, digits)
        return f"{value:.{digits}g}" if digits <= _SURE_DIGITS else repr(value)

    @cached_property
    def stop_regret(self) -> float:
        """The regret at which `stop_at_success` ends a run, or 0 if nothing does."""
        rule = self.rule
        if not (self.case["stop_at_success"] and self.optimum_known):
            return 0.0
        if rule.measure == "regret":
            return float(rule.threshold)
        if rule.measure == "value":
            regrets = rule.threshold - self.column("optimum_value")
        else:
            regrets = self.column("regret")[self.stopped]
        return float(np.fmax.reduce(regrets, initial=0.0))

    @cached_property
    def usable_targets(self) -> Mask:
        """Which of `targets` can be counted as hit or missed.

        A target cannot if it is near the scores' error, or if runs are stopped before reaching it.
        """
        finest = max(_ERRORS_IN_A_TARGET * self.score_error, self.stop_regret) * (1 - 1e-6)
        usable: Mask = (finest <= self.targets) & self.optimum_known
        return usable
