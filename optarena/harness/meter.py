"""The meter: the one way to the objective, behind both `Run` and `Batch`."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from optarena.compiled import Slots, Step
from optarena.compiled.simd import WIDTH
from optarena.harness.differences import Differences
from optarena.harness.evaluator import Evaluator, accounting, driver
from optarena.harness.fixed import without_fixed
from optarena.harness.handles import step_handle, step_state_handle
from optarena.harness.sampling import init_state, streams_for
from optarena.harness.state import (
    BAD_POINT,
    BY_REGRET,
    BY_VALUE,
    FAILED,
    LIVE,
    SPENT,
    aligned_zeros,
)
from optarena.harness.streams import Generators, Streams
from optarena.plan.model import Case
from optarena.problem.protocols import CompiledInstances, PointwiseInstances
from optarena.typing import Floats, Ints, Mask

_CACHED_NUMBERS = 3200
"""Coordinates in a round of a compiled objective: few enough to stay in the processor's cache."""
_PYTHON_NUMBERS = 2**14
_MATRIX_NUMBERS = 2**22
_NO_GRADIENTS = np.zeros((0, 0))


def _fail(statuses: Ints, errors: dict[int, BaseException], row: int, error: BaseException) -> None:
    """End a run as an error."""
    statuses[row] = FAILED
    errors.setdefault(row, error)


class Meter:
    """Some runs of one case, as rows. Training code may read the optima; optimizers may not."""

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
        # Not a method, which the bench would hold in a cycle that keeps the arrays in memory.
        self.fail = partial(_fail, self.statuses, self.errors)
        self.recommended = np.full_like(self.state.x0, np.nan)
        self.recommended_at = np.full(len(self.runs), -1)
        self._compiled = isinstance(self.instances, CompiledInstances)
        numbers = _CACHED_NUMBERS if self._compiled else _PYTHON_NUMBERS
        slots = min(max(numbers // self.case.dimension, 1), len(self.runs) * case.budget)
        self.evaluator = Evaluator(self.instances, self.state, slots, self.fail)

    @cached_property
    def streams(self) -> Streams:
        """The optimizer's random streams."""
        return streams_for(self.whole_case, "optimizer", self.runs)

    @property
    def live(self) -> Mask:
        """The rows that may still evaluate."""
        live: Mask = (self.statuses == LIVE) & (self.evaluations < self.case.budget)
        return live

    def _evaluate(self, rows: Ints, points: Floats, slopes: bool) -> tuple[Floats, Floats]:
        """Evaluate (rows, size, D) points, as many of each row's as its budget pays for."""
        count, size, dimension = points.shape
        values = np.full(count * size, np.inf)
        gradients = np.zeros((count * size, dimension)) if slopes else _NO_GRADIENTS
        evaluator, granted, cursor = (
            self.evaluator,
            np.empty(count, np.int64),
            np.zeros(2, np.int64),
        )
        flat = np.ascontiguousarray(points, float).reshape(count * size, dimension)
        waiting = accounting.admit(evaluator.handle, rows, size, slopes, granted)
        while waiting:
            filled = accounting.gather(evaluator.handle, rows, flat, granted, cursor, slopes)
            evaluator.evaluate(filled, slopes)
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
        if not self.state.rules.clip:
            return points
        return np.minimum(np.maximum(points, self.case.lower), self.case.upper)

    def true_values(self, rows: Ints, points: Floats) -> Floats:
        """Like `call`, except that a run's best point costs no new call."""
        true: Floats = self.state.runs["best"][rows]
        unknown = np.flatnonzero((points != self.state.best_x[rows]).any(axis=1))
        true[unknown] = self.call(rows[unknown], points[unknown])
        return true

    def call(self, rows: Ints, points: Floats, by_score: bool = False) -> Floats:
        """The values at (n, D) points, uncharged, unrecorded and without the suite's noise.

        They are the objective's, or with `by_score` those of the function that judges answers.
        A call that raises fails its run, whose values are then NaN.
        """
        values = np.full(len(rows), np.nan)
        if not len(rows):
            return values
        points = np.ascontiguousarray(points, float)
        statuses, spent = self.statuses[rows], self.evaluations[rows]
        evaluator = self._score_evaluator if by_score else self._uncharged_evaluator
        cursor, granted = np.zeros(2, np.int64), np.ones_like(rows)
        self.statuses[rows] = LIVE
        while filled := accounting.gather(evaluator.handle, rows, points, granted, cursor, False):
            evaluator.call(filled, False, accounting.place(evaluator.handle, filled))
            values[evaluator.work.sources[:filled]] = evaluator.work.true[:filled]
        sound = self.statuses[rows] == LIVE
        values[~sound] = np.nan
        self.statuses[rows[sound]] = statuses[sound]
        self.evaluations[rows] = spent
        return values

    @cached_property
    def _uncharged_evaluator(self) -> Evaluator:
        return Evaluator(self.instances, self.state, len(self.evaluator.work.rows), self.fail)

    @cached_property
    def _score_evaluator(self) -> Evaluator:
        scores = PointwiseInstances(self.instances.scores or ())
        return Evaluator(scores, self.state, len(self.evaluator.work.rows), self.fail)

    def move_to(self, rows: Ints, points: Floats) -> None:
        """Announce an iterate for each of these rows, which have not ended."""
        rules, points = self.state.rules, self.clip(points)
        true = np.full(len(rows), np.nan)
        if rules.judge_iterate and rules.measure in (BY_REGRET, BY_VALUE):
            open_ = (self.state.runs["iterate_success"][rows] < 0) & np.isfinite(points).all(axis=1)
            true[open_] = self._iterate_values(rows[open_], points[open_])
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
        """Run every live row to its end under a compiled step."""
        dimension, rows = self.case.dimension, np.flatnonzero(self.live)
        padding = -dimension % WIDTH if padded else 0
        width = dimension + padding
        size = (_CACHED_NUMBERS if self._compiled else _PYTHON_NUMBERS) // width
        if matrix or self.case.rotate:
            size = min(size, (_MATRIX_NUMBERS >> 7 * self._compiled) // (dimension * width))
        size = max(1, min(size - size % 8 or size, len(rows)))
        evaluator = Evaluator(self.instances, self.state, size, self.fail)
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
        step_state = step_state_handle(slots, options, np.append(len(rows), rows[::-1]))
        handles = evaluator.handle, step_state, step_handle(step)
        count, exact = (
            driver.refill_slots(evaluator.handle, step_state, 0),
            self.state.rules.exact_gradient,
        )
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
