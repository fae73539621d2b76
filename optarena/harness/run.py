"""One run, as an optimizer sees it."""

from functools import cached_property
from threading import RLock
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from optarena.compiled._numba.handles import entry_point
from optarena.harness import accounting
from optarena.harness.meter import Meter
from optarena.harness.state import LIVE, MAY_RECOMMEND
from optarena.harness.stopping import end_run
from optarena.harness.view import View
from optarena.problem.outputs import as_number, as_points, unpack_gradient
from optarena.problem.protocols import PointwiseInstances
from optarena.typing import Floats

_ARRAY, _FLOAT = np.ndarray, np.dtype(float)


class Run(View):
    """An optimizer's only way to the objective, which it gets as `minimize(run)`.

    A point is an array of shape (D,), where D is `dimension`. Budgets and costs are counted in
    evaluations. A call that the budget cannot pay for, or in which the objective raises, ends the
    optimizer's loop by raising `RunEnded`. Calls from several threads are made one at a time.
    """

    def __init__(self, meter: Meter, row: int) -> None:
        super().__init__(meter)
        self._row, self._rows, self._shape = row, np.array([row]), (self.dimension,)
        evaluator = meter.evaluator
        self._handle, self._kernel = evaluator.handle, evaluator.kernel
        self._admit = entry_point(accounting.admit_one, self._handle, row, False)
        if self._kernel is None:
            self._observe = entry_point(accounting.observe_one, self._handle, 0.0)
        else:
            self._call = entry_point(accounting.call_one, self._handle, self._kernel)
        self._x, self._z = evaluator.work.x[0], evaluator.work.z[0]
        self._function, self._gradient = meter.instances.function(row), evaluator.work.gradient[0]
        self._with_gradient = None
        if isinstance(meter.instances, PointwiseInstances) and meter.instances.with_gradient:
            self._with_gradient = meter.instances.with_gradient[row]
        self._lock = RLock()  # an optimizer may evaluate from a thread pool
        rules = meter.state.rules
        self.wants_iterates = rules.judge_iterate or not rules.clip or row == rules.traced_row
        """False where `move_to` does nothing, so that costly announcements can be left out."""

    @property
    def x0(self) -> Floats:
        """The start point, (D,)."""
        x0: Floats = self._meter.state.x0[self._row].copy()
        return x0

    @cached_property
    def rng(self) -> np.random.Generator:
        """The run's own random stream."""
        return self._meter.streams.generator(self._row)

    @property
    def remaining(self) -> int:
        """The evaluations left; zero once the run has ended."""
        meter, row = self._meter, self._row
        return self.budget - meter.evaluations.item(row) if meter.statuses.item(row) == LIVE else 0

    def _fail(self, error: Exception) -> NoReturn:
        """Charge the call that raised, and end the run as an error."""
        self._meter.evaluator.observe(1, {0: error})
        end_run()

    def _end_unless_live(self) -> None:
        if self._meter.statuses.item(self._row) != LIVE:
            end_run()

    def evaluate(self, x: ArrayLike) -> Any:
        """The value at a (D,) point, as a float, or the (n,) values of an (n, D) population.

        Each point costs one evaluation. A population that runs past the budget is evaluated up to
        it, and the loop ends.
        """
        if type(x) is not _ARRAY or x.dtype is not _FLOAT or x.shape != self._shape:
            x = as_points(x, self.dimension, (), population=True)
            if x.ndim == 2:
                with self._lock:
                    values = self._meter.values(self._rows, x[None])[0]
                    self._end_unless_live()
                return values
        self._lock.acquire()  # half the cost of `with`, on the path that plain optimizers take
        try:
            self._x[...] = x
            if not self._admit(self._handle, self._row, False):
                end_run()
            if self._kernel is not None:
                try:
                    return self._call(self._handle, self._kernel)
                except Exception as error:
                    self._fail(error)
            if (function := self._function) is None:
                return self._call_evaluator(False)
            try:
                value = function(self._z)
                true = value if isinstance(value, float) else as_number(value)
            except Exception as error:
                self._fail(error)
            return self._observe(self._handle, true)
        finally:
            self._lock.release()

    def _call_evaluator(self, gradient: bool) -> float:
        evaluator = self._meter.evaluator
        if faults := evaluator.call_objective(1, gradient):
            self._fail(faults[0])
        value: float = self._observe(self._handle, evaluator.work.true.item(0))
        return value

    def evaluate_with_gradient(self, x: ArrayLike) -> tuple[float, Floats]:
        """The value and the (D,) gradient at a (D,) point, for 1 + `gradient_cost` evaluations."""
        if type(x) is not _ARRAY or x.dtype is not _FLOAT or x.shape != self._shape:
            x = as_points(x, self.dimension, ())
        self._lock.acquire()
        try:
            if not self.exact_gradient:
                values, gradients = self._meter.values_and_gradients(self._rows, x[None].copy())
                self._end_unless_live()
                return values.item(), gradients[0]
            self._x[...] = x
            if not self._admit(self._handle, self._row, True):
                end_run()
            if self._kernel is not None:
                try:
                    value = self._call(self._handle, self._kernel)
                except Exception as error:
                    self._fail(error)
            elif (function := self._with_gradient) is None:
                value = self._call_evaluator(True)
            else:
                try:
                    true = unpack_gradient(function(self._z.copy()), self._gradient)
                except Exception as error:
                    self._fail(error)
                value = self._observe(self._handle, true)
            return value, self._gradient.copy()
        finally:
            self._lock.release()

    def differences(self, x: ArrayLike, value: float) -> Floats:
        """The (D,) gradient by finite differences, at a (D,) point whose `value` is paid for."""
        point = self._meter.clip(as_points(x, self.dimension, ())[None])
        with self._lock:
            gradients = self._meter.differences(self._rows, point, np.array([value], float))
            self._end_unless_live()
        return gradients.reshape(self._shape)

    def move_to(self, x: ArrayLike) -> None:
        """Announce the (D,) iterate, for `outside: fail` and `judge: iterate`. It is free."""
        if type(x) is not _ARRAY or x.dtype is not _FLOAT or x.shape != self._shape:
            x = as_points(x, self.dimension, ())
        if self.wants_iterates and self._meter.statuses.item(self._row) == LIVE:
            with self._lock:
                self._meter.move_to(self._rows, x[None].copy())

    def recommend(self, x: ArrayLike) -> None:
        """Give a (D,) point as the run's answer, in place of the best observed. It is free."""
        point = as_points(x, self.dimension, ())
        if MAY_RECOMMEND[self._meter.statuses.item(self._row)]:
            self._meter.recommend(self._rows, point[None])
