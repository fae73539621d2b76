"""How near the best value found a run must come to have reached it.

The tolerance is a millionth of a gap to the best value, so it follows a * f + b. Start values alone
make a poor gap: a wide box or a penalty puts them many decades above the values at which a problem
is decided. So the gap begins as the lowest decile of the runs' first gaps, and then shrinks to what
runs get cheaply: the median gap after a third of the evaluations that they took to come within the
tolerance. That makes the tolerance finer, so the step is repeated until nothing changes.

Runs that fall from a penalty or a steep wall in one leap come within the tolerance at once, which
ends the shrinking too early. It shows when much of their work is done after that, and the shrinking
then begins again from the height of that work. Only this check looks at values within the
tolerance, which depend on rounding.

Values alone cannot tell a quadratic in a very wide box from a steep one in a narrow box, but points
can. Where runs start far from their answers, for the size of those answers, the gap is at most an
estimate of the one that they would have had at a near start.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from optarena.typing import Floats, Ints, Mask

_SHARE_OF_GAP = 1e-6
_HEADROOM = 1e3
"""How far above the work that follows a leap the shrinking begins again."""
_LAST_DECADES = 1e3
"""A run is finishing once its gap is within this factor of its last."""
_LAST_HALVINGS = 2
"""This many last halvings of a gap may only polish an answer, so they do not count as work."""
_ROUNDING_ERRORS = 4
"""The least tolerance, in units of the rounding of the best value."""
_NEAR_START = 3
"""A start is near an answer x if it is within this many times max(1, |x|)."""
_SAME_POINT = 1e-5
"""Answers that are closer than this share of the distance to a near start are one point."""
_SCATTERS_IN_TOLERANCE = 100
"""The tolerance is this many times the scatter of such answers' values, so that they tie."""
_PENALTY_RATIO = 1e100
"""A gap that falls by this factor at once was a penalty, however little progress follows."""


def _count_from_end(flags: Mask) -> Ints:
    """For each entry, how many flags are set in its row from there on."""
    counts: Ints = flags[:, ::-1].cumsum(axis=1)[:, ::-1]
    return counts


@dataclass(frozen=True)
class _Progress:
    """The runs of one problem. Methods take and return a gap for each run, equal within a group."""

    gaps: Floats
    """Each run's gap to the best value at each checkpoint; NaN where it has none that counts."""
    checkpoints: Ints
    groups: Ints
    rounding: Floats
    """For each run, the gap up to which rounding may be all there is."""

    def _quantile(self, gaps: Floats, rows: Ints, level: float) -> Floats:
        """A quantile in each group of those gaps, from these rows, that are more than rounding."""
        clear = gaps > self.rounding[rows]
        by_group = pd.Series(gaps[clear]).groupby(self.groups[rows[clear]])
        return np.array(by_group.quantile(level, "lower").reindex(self.groups), float)

    def _on_the_way(self, goal: Floats, share: float, level: float) -> Floats:
        """A quantile of the gaps that runs had after a share of their evaluations to a goal."""
        within = self.gaps <= goal[:, None]
        rows = np.flatnonzero(within[:, -1] & ~within[:, 0])
        counts = share * self.checkpoints[within[rows].argmax(axis=1)]
        columns = (self.checkpoints.searchsorted(counts, "right") - 1).clip(0)
        return self._quantile(self.gaps[rows, columns], rows, level)

    def first_gap(self) -> Floats:
        """The lowest decile of the runs' first gaps, or of those that improved if that is lower."""
        first = np.fmax.reduce(self.gaps, axis=1)
        improved = np.flatnonzero(self.gaps[:, -1] < first)
        gap = self._quantile(first[improved], improved, 0.1)
        return np.fmin(gap, self._quantile(first, np.arange(len(first)), 0.1))

    def tolerance(self, gap: Floats) -> Floats:
        """The tolerance that a gap gives."""
        return np.fmax(_SHARE_OF_GAP * gap, self.rounding)

    def shrink(self, gap: Floats) -> Floats:
        """Lower a gap until it is no more than runs get cheaply on their way to its tolerance."""
        while ((cheap := self._on_the_way(self.tolerance(gap), 1 / 3, 0.5)) < gap).any():
            gap = np.fmin(gap, cheap)
        return gap

    def height_of_work(self) -> Floats:
        """A gap below which runs still did much of their work, by the lower of two measures.

        A third of the halvings of their gaps lie below it, or a quarter of the runs spent three
        quarters of their evaluations below it before they were finishing.
        """
        before, after = self.gaps[:, :-1], self.gaps[:, 1:]
        halved = (after < before / 2) & (before > self.rounding[:, None])
        halved &= _count_from_end(halved) > _LAST_HALVINGS
        by_halvings = self._quantile(before[halved], np.nonzero(halved)[0], 1 / 3)
        finishing = _LAST_DECADES * np.fmax(self.gaps[:, -1], self.rounding)
        return np.fmin(by_halvings, self._on_the_way(finishing, 1 / 4, 0.25))

    def gap_at_near_start(self, goal: Floats, starts: Floats, answers: Floats) -> Floats:
        """An estimate of the first gap, had the runs that came within a goal started near.

        The function is taken to grow as a quadratic. Answers that are within the goal and yet far
        from the best point can show that it grows faster, up to a fourth power. It may also grow
        more slowly, so the estimate keeps answers at the best point well within its tolerance. It
        is infinite if the runs did start near.
        """
        last = np.nan_to_num(self.gaps[:, -1], nan=np.inf)
        rows = np.flatnonzero(last <= goal)
        if not len(rows):
            return np.full(len(goal), np.inf)
        near = _NEAR_START * np.maximum(1, np.median(np.abs(answers[rows]), axis=0))
        # The nearest coordinate decides, since an answer of 0 says nothing of a variable's units.
        travels = np.median(np.abs(starts[rows] - answers[rows]), axis=0) / near
        remoteness = min(travels[travels > 0], default=0.0)
        if remoteness <= 1:
            return np.full(len(goal), np.inf)
        by_square, by_fourth_power = (self.first_gap() / remoteness**power for power in (2, 4))
        best_rows = pd.Series(last).groupby(self.groups).transform("idxmin").to_numpy()
        distances = np.abs((answers[rows] - answers[best_rows[rows]]) / near).max(axis=1)
        astray = (distances**2 > _SHARE_OF_GAP) & (last > self.tolerance(by_fourth_power))[rows]
        by_answers = self._quantile(last[rows[astray]] / distances[astray] ** 2, rows[astray], 0.5)
        estimate = np.fmax(by_fourth_power, np.fmin(by_square, by_answers))
        at_best = rows[distances < _SAME_POINT]
        scatter = self._quantile(last[at_best], at_best, 1)
        return np.fmax(estimate, _SCATTERS_IN_TOLERANCE * scatter / _SHARE_OF_GAP)


def tolerances(
    curves: Floats,
    checkpoints: Ints,
    *,
    starts: Floats,
    answers: Floats,
    best: Floats,
    groups: Ints,
    precision: float,
) -> "pd.Series[float]":
    """The tolerance of each group of runs, indexed by the group's number. It is always positive.

    `curves` has a row for each run: its best value at each of `checkpoints`, or NaN. `starts` and
    `answers` are the runs' points. `best` and `groups` give for each run the best value found on
    its function, and a number for that function. `precision` is the values' relative rounding.
    """
    rounding = np.fmax(_ROUNDING_ERRORS * precision * np.abs(best), np.finfo(float).tiny)
    gaps = curves - best[:, None]
    before, after = gaps[:, :-1], gaps[:, 1:]
    leaves_penalty = (after > rounding[:, None]) & (after < before / _PENALTY_RATIO)
    before[_count_from_end(leaves_penalty) > 0] = np.nan

    progress = _Progress(gaps, checkpoints, groups, rounding)
    with np.errstate(over="ignore"):  # A penalty may be the largest float.
        gap = progress.shrink(progress.first_gap())
        height = progress.height_of_work()
        if (too_loose := height < progress.tolerance(gap)).any():
            gap = progress.shrink(np.where(too_loose, _HEADROOM * height, gap))
        near_gap = progress.gap_at_near_start(progress.tolerance(gap), starts, answers)
        if (near_gap < gap).any():
            gap = progress.shrink(np.fmin(gap, near_gap))
    return pd.Series(progress.tolerance(gap)).groupby(groups).max()
