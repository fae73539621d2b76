"""Evaluates a round of slots, whichever form the objective takes."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from optarena.harness import accounting as _accounting
from optarena.harness import driver as _driver
from optarena.harness.handles import Precompiled, evaluator_handle, kernel_handle
from optarena.harness.state import LIVE, RunState, new_workspace
from optarena.problem.outputs import as_number, as_numbers
from optarena.problem.protocols import CompiledInstances, Instances, PointwiseInstances
from optarena.typing import Ints, Mask

accounting, driver = Precompiled(_accounting), Precompiled(_driver)

Faults: TypeAlias = dict[int, Exception]
"""The exceptions of calls for one point, by slot."""


class Evaluator:
    """A workspace, and the objective that fills it in."""

    def __init__(
        self,
        instances: Instances,
        state: RunState,
        slots: int,
        fail: Callable[[int, Exception], None],
    ) -> None:
        self.instances, self.state, self._fail = instances, state, fail
        self.work = new_workspace(state, slots)
        self.handle = evaluator_handle(state, self.work)
        compiled = isinstance(instances, CompiledInstances)
        self.kernel = kernel_handle(instances.kernel) if compiled else None  # type: ignore[attr-defined]
        self._statuses, self._evaluations = state.runs["status"], state.runs["evaluations"]

    def evaluate(self, count: int, gradients: bool) -> None:
        """Evaluate, charge and record the first `count` slots. `gradients`: if any wants one."""
        faults = self._fill(count, gradients, accounting.place(self.handle, count))
        if faults:
            self._observe_before(faults, count)
            self._end_runs(faults, gradients)
        else:
            accounting.observe(self.handle, count)

    def call(self, count: int, gradients: bool, all_finite: bool = True) -> None:
        """Fill in the true values of placed slots. A call that raises ends its run."""
        self._end_runs(self._fill(count, gradients, all_finite), gradients)

    def _fill(self, count: int, gradients: bool, all_finite: bool) -> Faults:
        """Call the objective. Returns the faults of pointwise calls, whose runs are still live."""
        work, gradients = self.work, gradients and self.state.rules.exact_gradient
        if self.kernel is not None:
            try:
                accounting.call(self.handle, self.kernel, count, gradients)
            except Exception as error:
                self._fail_together(np.flatnonzero(self._live(count)), gradients, error)
        elif isinstance(self.instances, PointwiseInstances):
            return self._call_each(self.instances, count, gradients)
        elif (
            all_finite
            # The first slots may hold the rest of a population whose run has just ended.
            and self._statuses.item(work.rows.item(0)) == LIVE
            and (not gradients or work.wants_gradient[:count].all())
        ):
            self._call_together(slice(count), gradients)
        else:
            live, wants = self._live(count), work.wants_gradient[:count] & gradients
            self._call_together(np.flatnonzero(live & wants), True)
            self._call_together(np.flatnonzero(live & ~wants), False)
        return {}

    def _live(self, count: int) -> Mask:
        live: Mask = self._statuses[self.work.rows[:count]] == LIVE
        return live

    def _call_together(self, slots: slice | Ints, gradients: bool) -> bool:
        """Make one call for all of these slots. False if it failed any run."""
        work = self.work
        rows, z = work.rows[slots], work.z[slots]
        if not len(rows):
            return True
        try:
            if gradients:
                values, slopes = self.instances.evaluate_with_gradient(rows, z)
                work.gradient[slots] = as_numbers(slopes, z.shape, "gradient")
            else:
                values = self.instances.evaluate(rows, z)
            work.true[slots] = as_numbers(values, rows.shape, "objective")
        except Exception as error:
            fault = error  # further calls are made outside the handler, so no errors are chained
        else:
            return True
        slots = np.arange(len(work.rows))[slots]
        if not self._find_culprits(slots, gradients):
            self._fail_together(slots, gradients, fault)
        return False

    def _find_culprits(self, slots: Ints, gradients: bool) -> bool:
        """Repeat a failed call for each half of its runs. False if that failed none of them.

        A call for one run is never repeated, so a run alone is charged for every call.
        """
        rows = self.work.rows[slots]
        distinct = np.unique(rows)
        if len(distinct) == 1:
            return False
        first_half = rows < distinct[len(distinct) // 2]
        first_passed = self._call_together(slots[first_half], gradients)
        second_passed = self._call_together(slots[~first_half], gradients)
        return not (first_passed and second_passed)

    def _fail_together(self, slots: Ints, gradients: bool, error: Exception) -> None:
        """Charge each point of a call that raised, and end the runs that had a point in it."""
        rows, exact = self.work.rows[slots], self.work.wants_gradient[slots] & gradients
        np.add.at(self._evaluations, rows, 1 + exact * self.state.rules.gradient_cost)
        for row in np.unique(rows).tolist():
            self._fail(row, error)

    def _call_each(self, instances: PointwiseInstances, count: int, gradients: bool) -> Faults:
        work, statuses = self.work, self._statuses
        rows, wants = work.rows[:count].tolist(), work.wants_gradient[:count].tolist()
        points = work.z[:count].copy()
        faults: Faults = {}
        failed_row = -1  # a row's slots are next to each other
        for slot, row in enumerate(rows):
            if statuses[row] != LIVE or row == failed_row:
                continue
            try:
                if gradients and wants[slot] and instances.with_gradient:
                    value, slope = instances.with_gradient[row](points[slot])
                    work.gradient[slot] = as_numbers(slope, points.shape[1:], "gradient")
                else:
                    value = instances.functions[row](points[slot])
                work.true[slot] = as_number(value)
            except Exception as error:
                faults[slot], failed_row = error, row
        return faults

    def _observe_before(self, faults: Faults, count: int) -> None:
        """Charge and record each run's slots up to its fault, if it had one.

        The points before a fault then count however the population was cut into rounds.
        """
        work, rows = self.work, self.work.rows[:count]
        first_fault = np.full(len(self._statuses), count)
        first_fault[rows[list(faults)]] = list(faults)
        unseen = np.flatnonzero(np.arange(count) >= first_fault[rows])
        # The kernel takes every slot. These pass as plain calls with no value, and are refunded.
        wanted = work.wants_gradient[unseen]
        work.true[unseen], work.wants_gradient[unseen] = np.nan, False
        accounting.observe(self.handle, count)
        np.subtract.at(self._evaluations, rows[unseen], 1)
        work.value[unseen], work.gradient[unseen] = np.inf, 0.0
        work.wants_gradient[unseen] = wanted

    def _end_runs(self, faults: Faults, gradients: bool) -> None:
        for slot, error in faults.items():
            exact = gradients and self.state.rules.exact_gradient
            self._fail_together(np.array([slot]), exact, error)
