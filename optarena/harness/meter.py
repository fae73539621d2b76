"""The one way to the objective, behind both `Run` and `Batch`."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from optarena.compiled import Slots, Step
from optarena.compiled._numba.handles import data_handle
from optarena.compiled.simd import WIDTH
from optarena.harness import accounting, driver
from optarena.harness.differences import Differences
from optarena.harness.evaluator import Evaluator
from optarena.harness.fixed import without_fixed
from optarena.harness.handles import step_handle
from optarena.harness.sampling import init_state, streams_for
from optarena.harness.state import BAD_POINT, BY_REGRET, BY_VALUE, LIVE, SPENT, aligned_zeros
from optarena.harness.streams import Generators, Streams
from optarena.plan.model import Case
from optarena.problem.protocols import CompiledInstances, Instances, PointwiseInstances
from optarena.typing import Floats, Ints, Mask

# How many coordinates, and matrix entries, one round holds. With a compiled objective they stay in
# the processor's cache. With one in Python, larger rounds spread the cost of a call.
_CACHED_NUMBERS, _CACHED_MATRIX_NUMBERS = 3200, 2**15
_PYTHON_NUMBERS, _PYTHON_MATRIX_NUMBERS = 2**14, 2**22
_NO_GRADIENTS = np.zeros((0, 0))


class Meter:
    """Evaluates points for some runs of one case, and holds their state with a row for each.

    Training code may read the optima here, but an optimizer gets only a `Run` or a `Batch`.
    `runs` holds the runs' indices in the case. With `restart`, one that returns starts again.
    """

    def __init__(self, case: Case, runs: Sequence[int] | Ints, restart: bool = False) -> None:
        self.whole_case, self.case = case, without_fixed(case)
        """The case as it is stated, and as optimizers see it. All points here are in the latter."""
        self.runs: Ints = np.asarray(runs, np.int64)
        self.generators = Generators(partial(streams_for, case, indices=self.runs))
        self.instances, self.state = init_state(case, self.runs, restart, self.generators)
        self.statuses = self.state.runs["status"]
        self.evaluations: Ints = self.state.runs["evaluations"]
        self.optimum_value: Floats = self.state.runs["optimum"]
        self.optimum_x: Floats = self.state.optimum_x
        self.errors: dict[int, BaseException] = {}
        self.recommended = np.full_like(self.state.x0, np.nan)
        self.recommended_at = np.full(len(self.runs), -1)
        self.showed_rows = self.took_populations = False
        """Whether a `Batch` has given out starts or streams, and has evaluated populations."""
        self._compiled = isinstance(self.instances, CompiledInstances)
        self._round_numbers = _CACHED_NUMBERS if self._compiled else _PYTHON_NUMBERS
        slots = max(self._round_numbers // self.case.dimension, 1)
        self._slots = min(slots, len(self.runs) * case.budget)
        self.evaluator = self._new_evaluator(self.instances)

    def _new_evaluator(self, instances: Instances) -> Evaluator:
        return Evaluator(instances, self.state, self._slots, self.errors)

    @cached_property
    def streams(self) -> Streams:
        """The optimizer's random streams."""
        return streams_for(self.whole_case, "optimizer", self.runs)

    @property
    def live(self) -> Mask:
        """The rows that may still evaluate."""
        live: Mask = (self.statuses == LIVE) & (self.evaluations < self.case.budget)
        return live

    def _evaluate(self, rows: Ints, points: Floats, with_gradient: bool) -> tuple[Floats, Floats]:
        """Evaluate (rows, size, D) points, as many of each row's as its budget pays for."""
        count, size, dimension = points.shape
        values = np.full(count * size, np.inf)
        gradients = np.zeros((count * size, dimension)) if with_gradient else _NO_GRADIENTS
        evaluator = self.evaluator
        granted, cursor = np.empty(count, np.int64), np.zeros(2, np.int64)
        flat = np.ascontiguousarray(points, float).reshape(count * size, dimension)
        waiting = accounting.admit(evaluator.handle, rows, size, with_gradient, granted)
        while waiting:
            filled = accounting.gather(evaluator.handle, rows, flat, granted, cursor, with_gradient)
            evaluator.evaluate(filled, with_gradient)
            accounting.scatter(evaluator.handle, filled, values, gradients)
            waiting -= filled
        if size > 1:
            cut = rows[granted < size]
            self.statuses[cut[self.statuses[cut] == LIVE]] = SPENT
        return values.reshape(count, size), gradients

    def values(self, rows: Ints, points: Floats) -> Floats:
        """The values at (rows, size, D) points; infinite where a point was not evaluated."""
        if self.case.stop_at_success and not self._compiled and points.shape[1] > 1:
            # One member at a time, so that the objective is not called after the success.
            members = np.ascontiguousarray(points.swapaxes(0, 1))[:, :, None]
            return np.hstack([self._evaluate(rows, member, False)[0] for member in members])
        return self._evaluate(rows, points, False)[0]

    def values_and_gradients(self, rows: Ints, points: Floats) -> tuple[Floats, Floats]:
        """The values and gradients at (rows, D) points."""
        values, gradients = self._evaluate(rows, points[:, None], True)
        if not self.state.rules.exact_gradient:
            gradients = self.differences(rows, self.clip(points), values[:, 0])
        return values[:, 0], gradients

    def differences(self, rows: Ints, points: Floats, values: Floats) -> Floats:
        """Gradients at (rows, D) points whose values are given, from charged calls beside them."""
        gradients = self._differences.gradients(rows, points, values, self.values)
        gradients[self.statuses[rows] != LIVE] = 0.0
        return gradients

    @cached_property
    def _differences(self) -> Differences:
        return Differences(self.case, len(self.runs))

    def clip(self, points: Floats) -> Floats:
        """The points that would be evaluated in place of these."""
        case = self.case
        return accounting.clip(points, case.lower, case.upper) if self.state.rules.clip else points

    def true_values(self, rows: Ints, points: Floats) -> Floats:
        """Like `uncharged_values`, except that a run's best point costs no new call."""
        true: Floats = self.state.runs["best"][rows]
        unknown = np.flatnonzero((points != self.state.best_x[rows]).any(axis=1))
        true[unknown] = self.uncharged_values(rows[unknown], points[unknown])
        return true

    def uncharged_values(self, rows: Ints, points: Floats, by_score: bool = False) -> Floats:
        """The values at (n, D) points, uncharged, unrecorded and without the suite's noise.

        They are the objective's, or with `by_score` those of the function that judges answers.
        A call that raises fails its run, whose values are then NaN.
        """
        values = np.full(len(rows), np.nan)
        if not len(rows):
            return values
        points = np.ascontiguousarray(points, float)
        statuses = self.statuses[rows]
        evaluator = self._score_evaluator if by_score else self._uncharged_evaluator
        cursor, granted = np.zeros(2, np.int64), np.ones_like(rows)
        self.statuses[rows] = LIVE  # only live rows are evaluated, and these may have ended
        while filled := accounting.gather(evaluator.handle, rows, points, granted, cursor, False):
            evaluator.evaluate_uncharged(filled)
            values[evaluator.work.sources[:filled]] = evaluator.work.true[:filled]
        survived = self.statuses[rows] == LIVE
        values[~survived] = np.nan
        self.statuses[rows[survived]] = statuses[survived]
        return values

    @cached_property
    def _uncharged_evaluator(self) -> Evaluator:
        return self._new_evaluator(self.instances)

    @cached_property
    def _score_evaluator(self) -> Evaluator:
        return self._new_evaluator(PointwiseInstances(self.instances.scores or ()))

    def move_to(self, rows: Ints, points: Floats) -> None:
        """Announce an iterate for each of these rows, which have not ended."""
        rules, points = self.state.rules, self.clip(points)
        true = np.full(len(rows), np.nan)
        if rules.judge_iterate and rules.measure in (BY_REGRET, BY_VALUE):
            undecided = self.state.runs["iterate_success"][rows] < 0
            needed = undecided & np.isfinite(points).all(axis=1)
            true[needed] = self._iterate_values(rows[needed], points[needed])
        accounting.announce(self.evaluator.handle, rows, points, true)

    def _iterate_values(self, rows: Ints, points: Floats) -> Floats:
        """True values, taken from the latest round of evaluations where the points are in it."""
        work = self.evaluator.work
        first_slot = np.zeros(len(self.runs) + 1, np.int64)
        first_slot[work.rows[::-1]] = np.arange(len(work.rows))[::-1]
        slots = first_slot[rows]
        known = (work.rows[slots] == rows) & (work.point[slots] == points).all(axis=1)
        true = work.true[slots]
        true[~known] = self.true_values(rows[~known], points[~known])
        return true

    def recommend(self, rows: Ints, points: Floats) -> None:
        """Make these points the rows' answers."""
        points = self.clip(points)
        self.statuses[rows[~np.isfinite(points).all(axis=1)]] = BAD_POINT
        self.recommended[rows], self.recommended_at[rows] = points, self.evaluations[rows]

    def drive(
        self, step: Step, options: Floats, scalars: int, vectors: int, matrix: bool, padded: bool
    ) -> None:
        """Run every live row to its end under a compiled step. See `Batch.drive`."""
        dimension, rows = self.case.dimension, np.flatnonzero(self.live)
        padding = -dimension % WIDTH if padded else 0
        width = dimension + padding
        size = self._round_numbers // width
        if matrix or self.case.rotate:
            entries = _CACHED_MATRIX_NUMBERS if self._compiled else _PYTHON_MATRIX_NUMBERS
            size = min(size, entries // (dimension * width))
        if size > WIDTH:
            size -= size % WIDTH
        size = max(1, min(size, len(rows)))
        evaluator = Evaluator(self.instances, self.state, size, self.errors)
        work, side = evaluator.work, dimension if matrix else 0
        slots = Slots(
            *(work.point, work.value, work.gradient, work.x, work.wants_gradient),
            moved=np.zeros(size, bool),
            finished=np.zeros(size, bool),
            scalars=np.zeros((size, scalars)),
            vectors=aligned_zeros(vectors, size, width),
            matrices=aligned_zeros(size, side, width),
            lower=np.append(work.lower[0], np.zeros(padding)),
            upper=np.append(work.upper[0], np.zeros(padding)),
        )
        step_state = data_handle(slots, options, np.append(len(rows), rows[::-1]))
        handles = evaluator.handle, step_state, step_handle(step)
        count = driver.refill_slots(evaluator.handle, step_state, 0)
        exact = self.state.rules.exact_gradient
        # Python gets control back often enough to act on Ctrl-C.
        rounds = max(1, 2**23 // (size * dimension * max(side, 1)))
        while count and exact and evaluator.kernel is not None:
            count = driver.drive(*handles, evaluator.kernel, count, rounds)
        while count:
            evaluator.evaluate(count, exact)
            if not exact:
                wants = np.flatnonzero(work.wants_gradient[:count])
                asked = work.rows[wants], work.point[wants], work.value[wants]
                work.gradient[wants] = self.differences(*asked)
            count = driver.advance(*handles, count)
