"""The runs of one optimizer on one problem in one dimension, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from optarena.results.answers import stored_column
from optarena.results.scoring import Scoring
from optarena.typing import Floats, Ints, Mask

Place: TypeAlias = tuple[str, int]
"""A problem's label and dimension."""
CellKey: TypeAlias = tuple[str, str, int]
"""An optimizer's label, a problem's label and a dimension."""

_BITS = 40
"""Levels are rounded to this many bits, which is about twelve significant digits."""
_NEED_OPTIMUM = ("optimum_value", "regret", "aocc")
_NEED_SUCCESS = ("success", "evaluations_to_success")


def _held_from(counts: Floats, within: Mask) -> Floats:
    """For each row of records, the count from which all are within their goal, or infinity."""
    last_outside = np.where(within, 0, counts).max(axis=1, keepdims=True)
    times: Floats = np.where(counts > last_outside, counts, np.inf).min(axis=1)
    return times


@dataclass(frozen=True, eq=False)
class CellResults:
    """One cell's rows in run order, and the manifest's descriptions of its entry and its case."""

    entry: Mapping[str, Any]
    case: Mapping[str, Any]
    table: pa.Table
    """The rows as they are stored, which assume that the suite's optimum and rule are right."""
    scoring: Scoring
    """Shared by all the cells of the problem."""

    @property
    def key(self) -> CellKey:
        """The optimizer, problem and dimension."""
        return self.entry["label"], self.case["label"], self.case["dimension"]

    @property
    def optimizer(self) -> str:
        """The optimizer's label."""
        return self.key[0]

    @property
    def place(self) -> Place:
        """The problem and dimension."""
        return self.key[1:]

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A column of `Results.runs`, with NaN where it is empty; `x0` and `best_x` are 2-D.

        Three more have a row for each run: `curve`, the best value at each of `checkpoints`; and
        `hit_evaluations` and `hit_values`, further points of that curve, with 0 and NaN for none.
        """
        amendable = column in (*_NEED_OPTIMUM, *_NEED_SUCCESS)
        return stored_column(self.rows if amendable else self.table, column)

    @cached_property
    def rows(self) -> pa.Table:
        """`table`, with the columns emptied that rest on a false optimum or on lucky scores."""
        scoring = self.scoring
        amended: dict[str, pa.Array] = {}
        if scoring.disproof:
            amended |= dict.fromkeys(_NEED_OPTIMUM, pa.repeat(np.nan, len(self)))
        if not scoring.has_success:
            amended |= {name: pa.nulls(len(self), self.table[name].type) for name in _NEED_SUCCESS}
        elif self.table["success"].null_count:
            # The harness stores no outcome for a run whose score is too noisy. That is no success.
            succeeded = stored_column(self.table, "success") == 1
            amended["success"] = pa.array(succeeded, mask=self.status == "skipped")
        rows = self.table
        for name, values in amended.items():
            rows = rows.set_column(rows.schema.get_field_index(name), name, values)
        return rows

    @cached_property
    def status(self) -> NDArray[Any]:
        """Each run's status."""
        return self["status"]

    @cached_property
    def skipped(self) -> bool:
        """Whether the optimizer did not run here."""
        return bool((self.status == "skipped").all())

    @cached_property
    def failed(self) -> Mask:
        """The runs that ended in `error` or `timeout`."""
        failed: Mask = (self.status == "error") | (self.status == "timeout")
        return failed

    @cached_property
    def failed_or_skipped(self) -> Mask:
        """The runs that achieve nothing. Skips count, or an optimizer could skip the hard runs."""
        failed_or_skipped: Mask = self.failed | (self.status == "skipped")
        return failed_or_skipped

    @cached_property
    def stopped(self) -> Mask:
        """The runs that `stop_at_success` ended."""
        stopped: Mask = (stored_column(self.table, "success") == 1) & self.case["stop_at_success"]
        return stopped

    @cached_property
    def values(self) -> Floats:
        """The value of each run's answer; infinite for a run that failed."""
        values = self["best_value"]
        sound = (self.status == "completed") | (self["success"] == 1)
        return np.where(sound & ~np.isnan(values), values, np.inf)

    @cached_property
    def scores(self) -> Floats:
        """The regret, or the value if no optimum is known; infinite for a run that failed."""
        return self.gaps if self.scoring.optimum_known else self.values

    @cached_property
    def reference(self) -> Floats:
        """For each run, the optimum's value, or else the best value found. NaN if there is none."""
        if self.scoring.optimum_known:
            return self["optimum_value"]
        return self.scoring.best_found(self["instance"])

    @cached_property
    def tolerance(self) -> Floats:
        """For each run, the least difference in value that counts. It is always positive."""
        if self.scoring.optimum_known:
            return np.full(len(self), self.scoring.precision)
        return self.scoring.tolerance(self["instance"])

    @cached_property
    def gaps(self) -> Floats:
        """How far above `reference` each run ended; infinite for a run that failed."""
        gaps = self.values - self.reference
        return np.where(np.isnan(gaps), np.inf, gaps)

    @cached_property
    def levels(self) -> Floats:
        """`gaps` in whole units of `tolerance`, from 1, so that runs which end in one minimum tie.

        Where noise dominates they are not rounded, since chance would then make the ties.
        """
        if self.scoring.noise_dominates:
            return self.gaps
        with np.errstate(over="ignore"):
            units = np.rint(np.clip(self.gaps / self.tolerance, 1, 1e300))
        fractions, exponents = np.frexp(units)
        levels = np.ldexp(np.rint(fractions * 2**_BITS), exponents - _BITS)
        return np.where(np.isfinite(self.gaps), levels, np.inf)

    @property
    def evaluations_to_success(self) -> Floats:
        """That column, but infinite for a run that did not succeed."""
        return np.where(self["success"] == 1, self["evaluations_to_success"], np.inf)

    @cached_property
    def costs(self) -> Floats:
        """The evaluations that each run took to meet the goal that ranks it, or infinity.

        The goal is success, or else to reach the best value found. If scores are too noisy for
        either, all the costs are infinite.
        """
        if self.scoring.basis == "reach":
            return self.evaluations_to_reach(self.reference + self.tolerance)
        return self.evaluations_to_success

    @cached_property
    def checkpoints(self) -> Ints:
        """The evaluation counts of the `curve` column."""
        return np.array(self.case["checkpoints"])

    @property
    def curve(self) -> Floats:
        """The `curve` column, (runs, checkpoints): infinite until a value, or if the run failed."""
        values = self["curve"]
        return np.where(np.isnan(values) | self.failed_or_skipped[:, None], np.inf, values)

    def records(self) -> tuple[Floats, Floats]:
        """Every recorded (evaluations, value) of each run, as two arrays with a row for each run.

        A row is in no order, and is padded with copies of its first record.
        """
        curve, used = self.curve, np.maximum(self.spent, 1)[:, None]
        hit_counts, hit_values = self["hit_evaluations"], self["hit_values"]
        hit = (hit_counts > 0) & ~self.failed_or_skipped[:, None] & ~np.isnan(hit_values)
        counts = [np.minimum(self.checkpoints, used), np.where(hit, hit_counts, 1)]
        values = [curve, np.where(hit, hit_values, curve[:, :1])]
        if self.scoring.can_lose:
            # The answer is a last record, so that a better value that was not kept does not count.
            counts.append(used)
            values.append(np.where(self.status == "completed", self.values, curve[:, -1])[:, None])
        return np.hstack(counts, dtype=float), np.hstack(values)

    def evaluations_to_hold(self, goal: Floats) -> Floats:
        """The evaluations from which each run's curve stayed at or below its goal, or infinity."""
        if self.scoring.can_lose:
            counts, values = self.records()
            return _held_from(counts, values <= goal[:, None])
        # The curve only falls, so the first record within the goal is enough, and quicker to find.
        within = self["curve"] <= goal[:, None]
        counts = np.minimum(self.checkpoints[within.argmax(axis=1)], np.maximum(self.spent, 1))
        by_curve = np.where(within[:, -1], counts, np.inf)
        is_hit = self["hit_values"] <= goal[:, None]
        by_hits = np.where(is_hit, self["hit_evaluations"], np.inf).min(axis=1)
        return np.where(self.failed_or_skipped, np.inf, np.minimum(by_curve, by_hits))

    def evaluations_to_reach(self, goal: Floats) -> Floats:
        """The evaluations after which each run was at or below its goal for good.

        `goal` has a value for each run. The count is infinite if the run's answer is above it, and
        is all that the run used if only its recommendation is within it.
        """
        times = np.minimum(self.evaluations_to_hold(goal), np.maximum(self["evaluations"], 1))
        return np.where(np.isfinite(self.values) & (self.values <= goal), times, np.inf)

    @property
    def hits(self) -> Floats:
        """The evaluations to each regret target, shaped (runs, targets).

        A miss or a failed run has infinity. Only `scoring.usable_targets` have a meaning.
        """
        stored = self["hit_evaluations"]
        hits = np.where((stored == 0) | self.failed_or_skipped[:, None], np.inf, stored)
        if self.scoring.can_lose:
            # Results in format 1 hold the first hit, even of a target that the run later lost.
            counts, values = self.records()
            regrets = values - self.reference[:, None]
            for k, target in enumerate(self.scoring.targets):
                rows = np.flatnonzero(np.isfinite(hits[:, k]))
                held = _held_from(counts[rows], regrets[rows] <= target)
                hits[rows, k] = np.maximum(hits[rows, k], held)
        return hits

    @property
    def spent(self) -> Ints:
        """The evaluations that each run used. One that was lost with its worker used them all."""
        used = self["evaluations"]
        return np.where(self.failed_or_skipped & (used == 0), self.case["budget"], used)

    @cached_property
    def originals(self) -> Ints:
        """For each run, the row of the first identical run. A deterministic optimizer has such."""
        if len(np.unique(self["curve"][:, 0])) == len(self):
            return np.arange(len(self))
        outcome = [self[name] for name in ("evaluations", "best_value", "best_x", "curve")]
        rows = np.column_stack([*outcome, np.where(self.failed_or_skipped, self["run"], -1)])
        first: dict[bytes, int] = {}
        return np.array([first.setdefault(row.tobytes(), i) for i, row in enumerate(rows)])

    @property
    def distinct_runs(self) -> int:
        """How many samples the runs amount to: those that repeat another exactly do not count."""
        return int((self.originals == np.arange(len(self))).sum())

    @property
    def path(self) -> Floats | None:
        """For a 2-D problem, run 0's iterates, or its best points if it announced none."""
        points = self.table["path"][0].as_py()
        return np.reshape(points, (-1, 2)) if points else None
