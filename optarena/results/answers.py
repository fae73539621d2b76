"""What the runs of all optimizers on one problem show: its noise, and the least values found."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from optarena.plan.model import Rule
from optarena.problem.probe import Probe
from optarena.results.tolerance import tolerances
from optarena.store.columns import matrix
from optarena.store.folder import concatenate
from optarena.typing import Floats, Ints, Mask

STANDARD_ERRORS = 6
"""A difference of fewer standard errors may be chance, in the luckiest of thousands of runs."""
_FEWEST_BEST_ANSWERS = 5


def stored_column(table: pa.Table, name: str) -> NDArray[Any]:
    """A column as an array, with NaN where it is empty. A column of lists is 2-D."""
    if pa.types.is_large_list(table.schema.field(name).type):
        return matrix(table, name)
    values = table[name]
    array: NDArray[Any] = (values.cast("double") if name == "success" else values).to_numpy()
    return array


class Answers:
    """The stored rows of one problem. Arrays have an element for each run of each optimizer.

    Runs that minimize the very same function form a group, and each series is indexed by group.
    """

    def __init__(self, case: Mapping[str, Any], tables: Sequence[pa.Table]) -> None:
        """`case` is the manifest's description of the problem, and each table is one cell's."""
        self.case = case
        self.rule = Rule(**case["success"])
        self._rows = concatenate(list(tables))
        self.cell_index = np.repeat(np.arange(len(tables)), [table.num_rows for table in tables])

    def column(self, name: str) -> NDArray[Any]:
        """A stored column, as `stored_column` gives it."""
        return stored_column(self._rows, name)

    @cached_property
    def values(self) -> Floats:
        """The value of each run's answer, or NaN if the run did not complete."""
        completed = pc.equal(self._rows["status"], pa.scalar("completed")).to_numpy()
        return np.where(completed, self.column("best_value"), np.nan)

    def groups(self, instances: Ints) -> Ints:
        """The group of each of these instances."""
        return np.zeros_like(instances) if self.case["same_instances"] else instances

    @cached_property
    def group(self) -> Ints:
        """The group of each run."""
        return self.groups(self.column("instance"))

    @cached_property
    def stopped(self) -> Mask:
        """The runs that `stop_at_success` ended."""
        stopped: Mask = (self.column("success") == 1) & self.case["stop_at_success"]
        return stopped

    @cached_property
    def rounding(self) -> float:
        """The relative rounding of the objective's values."""
        return Probe(**(self.case["probe"] or {})).precision

    @property
    def has_answers(self) -> bool:
        """Whether any run ended with a value."""
        return bool(np.isfinite(self.values).any())

    @cached_property
    def least(self) -> "pd.Series[float]":
        """The least value of an answer in each group of runs."""
        return pd.Series(self.values).groupby(self.group).min()

    @cached_property
    def least_median(self) -> "pd.Series[float]":
        """The median value of the best optimizer in each group of runs."""
        medians = pd.Series(self.values).groupby([self.group, self.cell_index]).median()
        return medians.groupby(level=0).min()

    @cached_property
    def exact_tolerances(self) -> "pd.Series[float]":
        """The tolerance of each group of runs, before any allowance for noise or for a stop."""
        completed = np.isfinite(self.values)[:, None]
        curves = np.where(completed, self.column("curve"), np.nan)
        return tolerances(
            curves,
            np.array(self.case["checkpoints"]),
            starts=self.column("x0"),
            answers=self.column("best_x"),
            best=self.least.reindex(self.group).to_numpy(),
            groups=self.group,
            precision=self.rounding,
        )

    @cached_property
    def has_own_noise(self) -> bool:
        """Whether the objective is random. Scoring the answers can show what the probe missed."""
        return bool(self.case["noisy"] or self.column("score_error").any())

    @property
    def can_lose(self) -> bool:
        """Whether a run's score can get worse again, since it steers by other values than that."""
        return bool(self.has_own_noise or self.case["noise"] or self.case["scored"])

    @cached_property
    def score_error(self) -> float:
        """The typical standard error of a score among the best tenth of the answers; 0 if exact."""
        if not self.has_own_noise:
            return 0.0
        completed = np.isfinite(self.values)
        if not completed.any():
            return 0.0
        heights = (self.values - self.least.reindex(self.group).to_numpy())[completed]
        errors = self.column("score_error")[completed]
        cutoff = np.sort(heights)[: max(len(heights) // 10, _FEWEST_BEST_ANSWERS)][-1]
        # Answers within two errors of the best count too, as the luckiest can show no error at all.
        best = np.isfinite(errors) & (heights - 2 * errors <= cutoff)
        # A score from a single draw has no error, so the scatter of such scores stands in.
        return float(errors[best].mean() if best.any() else heights.std())

    @cached_property
    def unmarked_noise(self) -> bool:
        """Whether lucky draws may have decided results, on a problem that is not marked noisy."""
        if self.case["noisy"] or self.case["scored"]:
            return False
        if self.has_own_noise:
            # The noise showed only after the runs. A run may have been stopped by a lucky draw, and
            # an answer whose second draw agreed with its first has kept that value.
            scored = self.column("score_error") > 0
            kept_a_draw = ~scored & (self.values <= np.median(self.column("best_value")[scored]))
            ended_early = self.column("evaluations") < self.case["budget"]
            return bool(kept_a_draw.any() or (self.case["stop_at_success"] and ended_early.any()))
        same_start = self.column("run") if self.case["x0"] is None else self.group
        starts = pd.Series(self.column("start_value")).groupby(same_start)
        low, high = starts.min(), starts.max()
        return bool((high - low > max(1e-9, 100 * self.rounding) * low.abs()).any())
