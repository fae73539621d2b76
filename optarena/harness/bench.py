"""Evaluates a round of slots, whichever form the objective takes."""

from collections.abc import Callable

import numpy as np

from optarena.harness import driver as _driver
from optarena.harness import kernels as _kernels
from optarena.harness.books import LIVE, Books, new_workspace
from optarena.harness.boxes import Entries, box_bench, box_kernel
from optarena.harness.values import as_number, as_numbers
from optarena.protocols import CompiledInstances, Instances, Ints, PointwiseInstances

kernels, driver = Entries(_kernels), Entries(_driver)


class Bench:
    """A workspace, and the objective that fills it in."""

    def __init__(
        self, instances: Instances, books: Books, slots: int, fail: Callable[[int, Exception], None]
    ) -> None:
        self.instances, self.books, self._fail = instances, books, fail
        self.work = new_workspace(books, slots)
        self.box = box_bench(books, self.work)
        compiled = isinstance(instances, CompiledInstances)
        self.kernel = box_kernel(instances.kernel) if compiled else None  # type: ignore[attr-defined]
        self._states, self._evaluations = books.runs["state"], books.runs["evaluations"]

    def evaluate(self, count: int, gradients: bool) -> None:
        """Evaluate, charge and record the first `count` slots. `gradients`: if any wants one."""
        self.call(count, gradients, kernels.place(self.box, count))
        kernels.observe(self.box, count)

    def call(self, count: int, gradients: bool, all_finite: bool = True) -> None:
        """Fill in the true values of placed slots."""
        gradients = gradients and self.books.rules.exact_gradient
        if self.kernel is not None:
            kernels.call(self.box, self.kernel, count, gradients)
        elif isinstance(self.instances, PointwiseInstances):
            self._call_each(self.instances, count, gradients)
        elif all_finite and (not gradients or self.work.wants_gradient[:count].all()):
            self._call_together(slice(count), gradients)
        else:
            live = self._states[self.work.rows[:count]] == LIVE
            wants = self.work.wants_gradient[:count] & gradients
            self._call_together(np.flatnonzero(live & wants), True)
            self._call_together(np.flatnonzero(live & ~wants), False)

    def _call_together(self, slots: slice | Ints, gradients: bool) -> None:
        work = self.work
        rows, z = work.rows[slots], work.z[slots]
        if not len(rows):
            return
        try:
            if gradients:
                values, slopes = self.instances.evaluate_with_gradient(rows, z)
                work.gradient[slots] = as_numbers(slopes, z.shape, "gradient")
            else:
                values = self.instances.evaluate(rows, z)
            work.true[slots] = as_numbers(values, rows.shape, "objective")
        except Exception as error:
            np.add.at(self._evaluations, rows, 1 + gradients * self.books.rules.gradient_cost)
            for row in np.unique(rows).tolist():
                self._fail(row, error)

    def _call_each(self, instances: PointwiseInstances, count: int, gradients: bool) -> None:
        work, states = self.work, self._states
        rows, wants = work.rows[:count].tolist(), work.wants_gradient[:count].tolist()
        points = work.z[:count].copy()
        for slot, row in enumerate(rows):
            if states[row] != LIVE:
                continue
            exact = gradients and wants[slot]
            try:
                if exact and instances.with_gradient:
                    value, slope = instances.with_gradient[row](points[slot])
                    work.gradient[slot] = as_numbers(slope, points.shape[1:], "gradient")
                else:
                    value = instances.functions[row](points[slot])
                work.true[slot] = as_number(value)
            except Exception as error:
                # A failed run is not observed, so its calls in this round are charged here.
                price = 1 + exact * self.books.rules.gradient_cost
                self._evaluations[row] += price * rows[: slot + 1].count(row)
                self._fail(row, error)
