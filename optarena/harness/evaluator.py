"""Evaluates a round of slots, whichever form the objective takes."""

from typing import TypeAlias

import numpy as np

from optarena.compiled._numba.handles import data_handle, entry_point
from optarena.harness import accounting
from optarena.harness.handles import kernel_handle
from optarena.harness.state import FAILED, LIVE, RunState, new_workspace
from optarena.problem.outputs import as_number, as_numbers, unpack_gradient
from optarena.problem.protocols import CompiledInstances, Instances, PointwiseInstances
from optarena.typing import Ints

Faults: TypeAlias = dict[int, Exception]
"""The exception of each slot that was part of a call that raised."""


class Evaluator:
    """A workspace, and the objective that fills it in. `errors` gets each failed row's cause."""

    def __init__(
        self, instances: Instances, state: RunState, slots: int, errors: dict[int, BaseException]
    ) -> None:
        self.instances, self.state, self._errors = instances, state, errors
        self.work = new_workspace(state, slots)
        self.handle = data_handle(state, self.work)
        self._place = entry_point(accounting.place, self.handle, 0)
        self._observe = entry_point(accounting.observe, self.handle, 0)
        self.kernel = None
        if isinstance(instances, CompiledInstances):
            self.kernel = kernel_handle(instances.kernel)
            self._call_kernel = entry_point(
                accounting.call_kernel, self.handle, self.kernel, 0, False
            )
        self._statuses = state.runs["status"]

    def evaluate(self, count: int, gradients: bool) -> None:
        """Evaluate, charge and record the first `count` slots. `gradients`: if any wants one."""
        all_finite = self._place(self.handle, count)
        self.observe(count, self.call_objective(count, gradients, all_finite))

    def evaluate_uncharged(self, count: int) -> None:
        """Fill in the slots' true values, and record nothing. A call that raises fails its run."""
        all_finite = self._place(self.handle, count)
        for slot, error in self.call_objective(count, False, all_finite).items():
            self.fail(self.work.rows.item(slot), error)

    def observe(self, count: int, faults: Faults) -> None:
        """Charge and record slots that the objective was called for, and fail those in `faults`."""
        work = self.work
        for slot, error in faults.items():
            work.raised[slot], work.true[slot] = True, np.nan
            self._errors.setdefault(work.rows.item(slot), error)
        self._observe(self.handle, count)

    def fail(self, row: int, error: BaseException) -> None:
        """End a run as an error, at no charge. Its first error is the one reported."""
        self._statuses[row] = FAILED
        self._errors.setdefault(row, error)

    def call_objective(self, count: int, gradients: bool, all_finite: bool = True) -> Faults:
        """Fill in the true values of placed slots, and the exact gradients that they want."""
        work, gradients = self.work, gradients and self.state.rules.exact_gradient
        if self.kernel is not None:
            try:
                self._call_kernel(self.handle, self.kernel, count, gradients)
            except Exception as error:
                return dict.fromkeys(self._live_slots(count).tolist(), error)
            return {}
        if isinstance(self.instances, PointwiseInstances):
            return self._call_each(self.instances, count, gradients)
        # The first slots may hold the rest of a population whose run has just ended.
        all_live = all_finite and self._statuses.item(work.rows.item(0)) == LIVE
        if all_live and (not gradients or work.wants_gradient[:count].all()):
            return self._call_together(slice(count), gradients)
        live = self._live_slots(count)
        wants = work.wants_gradient[live] & gradients
        return self._call_together(live[wants], True) | self._call_together(live[~wants], False)

    def _live_slots(self, count: int) -> Ints:
        return np.flatnonzero(self._statuses[self.work.rows[:count]] == LIVE)

    def _call_together(self, slots: slice | Ints, gradients: bool) -> Faults:
        """Make one call for all of these slots."""
        work = self.work
        rows, z = work.rows[slots], work.z[slots]
        if not len(rows):
            return {}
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
            return {}
        slots = np.arange(len(work.rows))[slots]
        return self._call_halves(slots, gradients) or dict.fromkeys(slots.tolist(), fault)

    def _call_halves(self, slots: Ints, gradients: bool) -> Faults:
        """Repeat a failed call for each half of its runs, to find the runs that cause the fault.

        A call for one run is never repeated, so a run alone is charged for every call.
        """
        rows = self.work.rows[slots]
        distinct = np.unique(rows)
        if len(distinct) == 1:
            return {}
        first_half = rows < distinct[len(distinct) // 2]
        faults = self._call_together(slots[first_half], gradients)
        return faults | self._call_together(slots[~first_half], gradients)

    def _call_each(self, instances: PointwiseInstances, count: int, gradients: bool) -> Faults:
        """Make one call for each slot, and none for a run after its first fault."""
        work, statuses = self.work, self._statuses
        rows, wants = work.rows[:count].tolist(), work.wants_gradient[:count].tolist()
        points = work.z[:count].copy()
        faults: Faults = {}
        failed_row = -1
        for slot, row in enumerate(rows):
            if statuses[row] != LIVE or row == failed_row:
                continue
            try:
                if gradients and wants[slot] and instances.with_gradient:
                    result = instances.with_gradient[row](points[slot])
                    work.true[slot] = unpack_gradient(result, work.gradient[slot])
                else:
                    work.true[slot] = as_number(instances.functions[row](points[slot]))
            except Exception as error:
                faults[slot], failed_row = error, row
        return faults
