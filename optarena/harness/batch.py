"""Many runs in lock step, as an optimizer sees them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from optarena.compiled import Step
from optarena.harness.meter import Meter
from optarena.harness.state import LIVE, MAY_RECOMMEND, RETURNED
from optarena.harness.stopping import end_run
from optarena.harness.streams import Streams
from optarena.harness.view import View
from optarena.problem.outputs import as_points
from optarena.typing import Floats, Ints, Mask


class Batch(View):
    """`size` runs in lock step, which an optimizer gets as `minimize_batch(batch)`.

    The methods are those of `Run`, with the same costs and a leading axis of `size` rows. They act
    on the rows that have not ended, and `where`, a (size,) mask, narrows that to some of them. The
    other rows' points are ignored; their values are infinite and their gradients zero. Asking for
    an evaluation when no row is live ends the optimizer's loop by raising `RunEnded`.
    """

    def __init__(self, meter: Meter) -> None:
        super().__init__(meter)
        self.size: int = len(meter.runs)
        self._rows = np.arange(self.size)

    @property
    def x0(self) -> Floats:
        """The start points, (size, D)."""
        self._meter.showed_rows = True
        return self._meter.state.x0.copy()

    @property
    def rng(self) -> Streams:
        """One random stream for each row."""
        self._meter.showed_rows = True
        return self._meter.streams

    @property
    def live(self) -> Mask:
        """Which rows may still evaluate, (size,)."""
        return self._meter.live

    @property
    def remaining(self) -> Ints:
        """The evaluations left to each row, (size,); zero once it has ended."""
        return np.where(self._meter.statuses == LIVE, self.budget - self._meter.evaluations, 0)

    def _select(self, where: ArrayLike | None) -> Ints:
        if where is None:
            return self._rows
        mask = np.asarray(where)
        if mask.shape != (self.size,) or mask.dtype != bool:
            raise ValueError(f"`where` must be {self.size} booleans, one for each row")
        return np.flatnonzero(mask)

    def _request(
        self, x: ArrayLike, where: ArrayLike | None, population: bool
    ) -> tuple[Ints, Floats]:
        if not self._meter.live.any():
            end_run()
        points = as_points(x, self.dimension, (self.size,), population)
        rows = self._select(where)
        return rows, points if where is None else points[rows]

    def _spread(self, rows: Ints, results: Floats, blank: float) -> Floats:
        if rows is self._rows:
            return results
        spread = np.full((self.size, *results.shape[1:]), blank)
        spread[rows] = results
        return spread

    def evaluate(self, x: ArrayLike, where: ArrayLike | None = None) -> Floats:
        """The (size,) values at (size, D) points, or the (size, n) of (size, n, D) populations.

        A population that runs past its row's budget is evaluated up to it.
        """
        rows, points = self._request(x, where, True)
        if points.ndim == 3:
            self._meter.took_populations = True
            return self._spread(rows, self._meter.values(rows, points), np.inf)
        return self._spread(rows, self._meter.values(rows, points[:, None])[:, 0], np.inf)

    def evaluate_with_gradient(
        self, x: ArrayLike, where: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """The (size,) values and (size, D) gradients at (size, D) points."""
        rows, points = self._request(x, where, False)
        values, gradients = self._meter.values_and_gradients(rows, points)
        return self._spread(rows, values, np.inf), self._spread(rows, gradients, 0.0)

    def _select_live(self, where: ArrayLike | None) -> Ints:
        rows = self._select(where)
        return np.compress(self._meter.statuses[rows] == LIVE, rows)

    def move_to(self, x: ArrayLike, where: ArrayLike | None = None) -> None:
        """Announce the (size, D) iterates."""
        rows = self._select_live(where)
        self._meter.move_to(rows, as_points(x, self.dimension, (self.size,))[rows])

    def recommend(self, x: ArrayLike, where: ArrayLike | None = None) -> None:
        """Give (size, D) answers. `where` may also name rows that are finished or out of budget."""
        rows = self._select_live(None) if where is None else self._select(where)
        rows = rows[MAY_RECOMMEND.take(self._meter.statuses[rows])]
        self._meter.recommend(rows, as_points(x, self.dimension, (self.size,))[rows])

    def finish(self, where: ArrayLike | None = None) -> None:
        """End rows early, as returning does for one run."""
        self._meter.statuses[self._select_live(where)] = RETURNED

    def drive(
        self,
        step: Step,
        options: Sequence[float] = (),
        *,
        scalars: int = 0,
        vectors: int = 0,
        matrix: bool = False,
        padded: bool = False,
    ) -> None:
        """Run all rows to their end under a compiled step, with no Python in the loop.

        Each run's start point is evaluated with its gradient. Then `step(slots, count, options)`
        reads the results in `optarena.compiled.Slots` and writes the next points, round after
        round. For each run it keeps `scalars` numbers, `vectors` arrays of (D,) and, with `matrix`,
        one of (D, D). `padded` lengthens their rows, and the bounds, for `optarena.compiled.simd`.
        """
        self._meter.drive(step, np.array(options, float), scalars, vectors, matrix, padded)
