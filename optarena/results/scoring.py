"""How the runs on one problem are scored: against its optimum, or against the best value found."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from optarena.plan.checkpoints import TARGETS, checkpoints
from optarena.problem.probe import Probe
from optarena.results.tolerance import tolerances
from optarena.store.columns import matrix
from optarena.typing import Floats, Ints, Mask

PRECISION = 1e-8
"""COCO's last target. Regrets that differ by less tie when optimizers are compared."""
_STANDARD_ERRORS = 6
"""A difference of fewer standard errors may be chance, in the luckiest of thousands of runs."""
_ERRORS_IN_A_TARGET = 4
"""A hit must clear its target by two standard errors, so chance may miss any target within four."""
_EXCUSED_SHARE = 0.01
"""Of the largest first regret, the most that an answer may lie below a true optimum."""
_FEWEST_BEST_ANSWERS = 5
_SURE_DIGITS = 15


def stored_column(table: pa.Table, name: str) -> NDArray[Any]:
    """A column as an array, with NaN where it is empty. A column of lists is 2-D."""
    if pa.types.is_large_list(table.schema.field(name).type):
        return matrix(table, name)
    values = table[name]
    array: NDArray[Any] = (values.cast("double") if name == "success" else values).to_numpy()
    return array


def _quoting_error(optima: Floats) -> Floats:
    """Half a unit in the last place of each optimum that looks rounded for print, as -1.0316 does.

    That takes three decimals and four significant digits. Shorter numbers are taken as exact.
    """
    errors = np.zeros(len(optima))
    for decimals in range(12, -1, -1):
        quoted = (decimals >= 3) & (np.abs(optima) >= 10.0 ** (3 - decimals))
        with np.errstate(over="ignore"):
            ends_here = optima.round(decimals) == optima
        errors[ends_here] = np.where(quoted, 0.5 * 10.0**-decimals, 0)[ends_here]
    return errors


class Scoring:
    """One problem's way of scoring, worked out from the stored rows of all its optimizers.

    The stored rows take the suite at its word. The runs may show that its optimum is wrong, or that
    scores are too noisy for its success rule, so every measure asks this object and not the suite.
    """

    def __init__(self, case: Mapping[str, Any], tables: Sequence[pa.Table]) -> None:
        """`case` is the manifest's description of the problem, and each table is one cell's."""
        self.case = case
        self._rows = pa.concat_tables(tables)
        self._cells = np.repeat(np.arange(len(tables)), [table.num_rows for table in tables])

    def _column(self, name: str) -> NDArray[Any]:
        return stored_column(self._rows, name)

    @cached_property
    def _values(self) -> Floats:
        """The value of each run's answer, or NaN if the run did not complete."""
        completed = pc.equal(self._rows["status"], pa.scalar("completed")).to_numpy()
        return np.where(completed, self._column("best_value"), np.nan)

    def _groups(self, instances: Ints) -> Ints:
        """A number that runs share if they minimize the very same function."""
        return np.zeros_like(instances) if self.case["same_instances"] else instances

    @cached_property
    def _group(self) -> Ints:
        return self._groups(self._column("instance"))

    @cached_property
    def _stopped(self) -> Mask:
        """The runs that `stop_at_success` ended."""
        stopped: Mask = (self._column("success") == 1) & self.case["stop_at_success"]
        return stopped

    @cached_property
    def _rounding(self) -> float:
        """The relative rounding of the objective's values."""
        return Probe(**(self.case["probe"] or {})).precision

    # Noise.

    @cached_property
    def has_own_noise(self) -> bool:
        """Whether the objective is random. Scoring the answers can show what the probe missed."""
        return bool(self.case["noisy"] or self._column("score_error").any())

    @property
    def can_lose(self) -> bool:
        """Whether a run can lose what it reached, as the values it saw were not its scores."""
        return bool(self.has_own_noise or self.case["noise"] or self.case["scored"])

    @cached_property
    def score_error(self) -> float:
        """The typical standard error of a score among the best tenth of the answers; 0 if exact."""
        if not self.has_own_noise:
            return 0.0
        completed = np.isfinite(self._values)
        if not completed.any():
            return 0.0
        heights = (self._values - self._least.reindex(self._group).to_numpy())[completed]
        errors = self._column("score_error")[completed]
        cutoff = np.sort(heights)[: max(len(heights) // 10, _FEWEST_BEST_ANSWERS)][-1]
        # Answers that may be as good count too, as the luckiest can show no error at all.
        best = np.isfinite(errors) & (heights - 2 * errors <= cutoff)
        # A score from a single draw has no error, so the scatter of such scores stands in.
        return float(errors[best].mean() if best.any() else heights.std())

    @cached_property
    def noise_dominates(self) -> bool:
        """Whether the scores' error is wider than the differences that would otherwise be ties."""
        if not self.score_error:
            return False
        if self.optimum_known:
            return self.score_error > self.precision
        return bool(_STANDARD_ERRORS * self.score_error > self._exact_tolerances.median())

    @cached_property
    def too_noisy_for_success(self) -> bool:
        """Whether the suite's rule could be applied, were it not for the scores' error."""
        rule = self.case["success"]
        if not self.score_error or not self._rule_applies or rule["measure"] == "distance":
            return False
        if rule["measure"] == "regret":
            return bool(self.score_error > rule["threshold"])
        least = pd.Series(self._column("optimum_value")) if self.optimum_known else self._best
        return bool(self.score_error > (rule["threshold"] - least).abs().median())

    @cached_property
    def unmarked_noise(self) -> bool:
        """Whether lucky draws may have decided results, on a problem that is not marked noisy."""
        if self.case["noisy"] or self.case["scored"]:
            return False
        if self.has_own_noise:
            # The noise showed only after the runs. A run may have been stopped by a lucky draw, and
            # an answer whose second draw agreed with its first has kept that value.
            scored = self._column("score_error") > 0
            kept_a_draw = ~scored & (self._values <= np.median(self._column("best_value")[scored]))
            ended_early = self._column("evaluations") < self.case["budget"]
            return bool(kept_a_draw.any() or (self.case["stop_at_success"] and ended_early.any()))
        same_start = self._column("run") if self.case["x0"] is None else self._group
        starts = pd.Series(self._column("start_value")).groupby(same_start)
        low, high = starts.min(), starts.max()
        return bool((high - low > max(1e-9, 100 * self._rounding) * low.abs()).any())

    # The best value found.

    @cached_property
    def _least(self) -> "pd.Series[float]":
        """The least value of an answer in each group of runs."""
        return pd.Series(self._values).groupby(self._group).min()

    @cached_property
    def _least_median(self) -> "pd.Series[float]":
        """The median value of the best optimizer in each group of runs."""
        medians = pd.Series(self._values).groupby([self._group, self._cells]).median()
        return medians.groupby(level=0).min()

    @property
    def _best(self) -> "pd.Series[float]":
        """The best value found. The least of many noisy scores would be a lucky draw."""
        return self._least_median if self.noise_dominates else self._least

    @cached_property
    def _exact_tolerances(self) -> "pd.Series[float]":
        """The tolerance of each group of runs, before any allowance for noise or for a stop."""
        completed = np.isfinite(self._values)[:, None]
        curves = np.where(completed, self._column("curve"), np.nan)
        return tolerances(
            curves,
            checkpoints(self.case["budget"], self.case["dimension"]),
            starts=self._column("x0"),
            answers=self._column("best_x"),
            best=self._least.reindex(self._group).to_numpy(),
            groups=self._group,
            precision=self._rounding,
        )

    @cached_property
    def _tolerances(self) -> "pd.Series[float]":
        found = self._exact_tolerances.clip(lower=_STANDARD_ERRORS * self.score_error)
        if not self.cut_short:
            return found
        # A run that was stopped had no chance to go lower, so all such runs reach the goal. The
        # margin keeps the highest of them within it after rounding.
        stops = pd.Series(np.where(self._stopped, self._values, np.nan)).groupby(self._group).max()
        return found + (stops - self._best).fillna(0).clip(lower=0)

    def best_found(self, instances: Ints) -> Floats:
        """The best value found on each of these instances, or NaN if no run completed."""
        return np.array(self._best.reindex(self._groups(instances)), float)

    def tolerance(self, instances: Ints) -> Floats:
        """How far above the best value found a run on each instance may end and yet reach it."""
        return np.array(self._tolerances.reindex(self._groups(instances)), float)

    @property
    def has_answers(self) -> bool:
        """Whether any run ended with a value."""
        return bool(np.isfinite(self._values).any())

    @cached_property
    def best_is_repeated(self) -> bool:
        """Whether more than one run reached the best value found. One always does."""
        goals = self.best_found(self._group) + self.tolerance(self._group)
        return bool((self._values <= goals).sum() > 1)

    # The stated optimum.

    @cached_property
    def disproof(self) -> tuple[float, float] | None:
        """The stated optimum and a better value, if runs went clearly below it."""
        if not self.case["known_value"]:
            return None
        optima = self._column("optimum_value")
        excess = optima - self._values
        if not (excess > 0).any():
            return None
        threshold = self._excused_excess()
        if not (excess > threshold).any():
            return None
        margin = np.maximum(threshold, self._exact_tolerances.reindex(self._group).to_numpy())
        excess -= margin + _quoting_error(optima)
        if self.score_error:
            excess = self._beyond_chance(excess)
        if not (excess > 0).any():
            return None
        row = np.nanargmax(excess)
        group = self._group[row]
        if self.score_error and self._least_median[group] < optima[row]:
            return float(optima[row]), float(self._least_median[group])
        return float(optima[row]), float(self._least[group])

    def _excused_excess(self) -> float:
        """How far below the optimum the success rule lets an answer lie.

        A threshold that is large beside all of the function's values excuses less.
        """
        rule = self.case["success"]
        if rule["measure"] != "regret":
            return 0.0
        first_regrets = self._column("curve")[:, 0] - self._column("optimum_value")
        largest = np.fmax.reduce(first_regrets, initial=0.0) or math.inf
        return float(min(rule["threshold"], _EXCUSED_SHARE * largest))

    def _beyond_chance(self, excess: Floats) -> Floats:
        """What is left of each run's excess, or of its cell's mean, after allowing for chance."""
        errors = np.maximum(self._column("score_error"), self.score_error)
        runs = pd.DataFrame({"excess": excess, "variance": errors**2}).dropna()
        cells = runs.groupby(self._cells[runs.index])
        means, sizes = cells.transform("mean"), cells["excess"].transform("size")
        pooled = means["excess"] - _STANDARD_ERRORS * np.sqrt(means["variance"] / sizes)
        alone = excess - _STANDARD_ERRORS * errors
        left: Floats = np.fmax(alone, pooled.reindex(range(len(excess))).to_numpy())
        return left

    @property
    def optimum_known(self) -> bool:
        """Whether an optimum's value is stated, and the runs have not disproved it."""
        return bool(self.case["known_value"]) and self.disproof is None

    @property
    def cut_short(self) -> bool:
        """Whether `stop_at_success` ended runs at an optimum that has been disproved."""
        return bool(self.disproof and not self._rule_applies and self._stopped.any())

    # What can be measured.

    @cached_property
    def _rule_applies(self) -> bool:
        """Whether what the success rule needs to know of the optimum is known."""
        measure = self.case["success"]["measure"]
        if measure == "regret":
            return self.optimum_known
        if measure == "distance" and self.case["known_point"] and self.disproof:
            # The value may be wrong and the point right. It is right if the best answer is there.
            return bool(self._column("success")[np.nanargmin(self._values)] == 1)
        return bool(measure == "value" or self.case["known_point"])

    @property
    def has_success(self) -> bool:
        """Whether successes and success rates stand."""
        return self._rule_applies and not self.too_noisy_for_success

    @property
    def succeeds_at_once(self) -> bool:
        """Whether most runs meet the success rule with their first evaluation."""
        at_once = self._column("evaluations_to_success") == 1
        return self.has_success and bool(at_once.mean() > 0.5)

    @cached_property
    def basis(self) -> Literal["success", "reach", "score"]:
        """What ranks the optimizers first: their successes, reaching the best found, or scores."""
        if self.has_success and (self.optimum_known or (self._column("success") == 1).any()):
            return "success"
        return "score" if self.optimum_known or self.noise_dominates else "reach"

    @property
    def label(self) -> str:
        """The name of what a run is scored by, in tables and tests."""
        return "regret" if self.optimum_known else "value"

    @property
    def precision(self) -> float:
        """The least regret that tells two runs apart: 1e-8, unless success asks for less."""
        rule = self.case["success"]
        finer = rule["measure"] == "regret" and 0 < rule["threshold"] < PRECISION
        return float(rule["threshold"]) if finer else PRECISION

    @cached_property
    def resolution(self) -> float:
        """The least difference between two values that is worth showing."""
        exact = self.precision if self.optimum_known else self._exact_tolerances.min()
        return float(np.fmax(exact, max(self.score_error, np.finfo(float).tiny)))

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
        rule = self.case["success"]
        if not (self.case["stop_at_success"] and self.optimum_known):
            return 0.0
        if rule["measure"] == "regret":
            return float(rule["threshold"])
        if rule["measure"] == "value":
            regrets = rule["threshold"] - self._column("optimum_value")
        else:
            regrets = self._column("regret")[self._stopped]
        return float(np.fmax.reduce(regrets, initial=0.0))

    @cached_property
    def usable_targets(self) -> Mask:
        """Which of the 51 regret targets can be counted as hit or missed.

        Those near the scores' error cannot, nor those that a run was stopped short of.
        """
        finest = max(_ERRORS_IN_A_TARGET * self.score_error, self.stop_regret) * (1 - 1e-6)
        usable: Mask = (finest <= TARGETS) & self.optimum_known
        return usable
