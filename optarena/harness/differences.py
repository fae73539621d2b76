"""Forward differences, with a step that follows the objective's precision and scale.

If values are uncertain by e, and change by F over a length L, the errors of rounding and of
curvature balance at a step of L * sqrt(e / F).

- L is the size of the coordinate, within the limits that the start box sets. A tiny start in a
  wide box may stand for zero or be the coordinate's scale, and the first gradient shows which.
- e is the noise, or else the rounding of the value, which is taken to be single precision for as
  long as the values fit 32 bits or ten decimal digits.
- F is the largest change over L that the run's gradients have shown. For rounding it is at most
  the size of the value, which gives the usual step of L * sqrt(precision).

An objective may also round in ways that its values do not show: it may convert its input to 32
bits, or scale a rounded result. So the first time that a step changes nothing, the gradient is
taken again with a longer one, which is kept if it shows such rounding.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from optarena.harness.accounting import clip
from optarena.plan.model import Case
from optarena.problem.probe import DOUBLE, SINGLE, fits_single
from optarena.typing import Floats, Ints, Mask

_NUMBERS_PER_CALL = 2**14
_LONGEST = 0.1
"""The longest step, as a share of L."""
_RESOLVED = 4.0
"""A change counts if it is this many times the uncertainty of the value."""
_TINY = 1e-4
"""A start below this share of L is tiny, and a change below this share of the value is slight."""

Evaluate = Callable[[Ints, Floats], Floats]
"""Gives the charged values at (rows, n, D) points."""


class _Trial(NamedTuple):
    """One step along each axis, for some runs."""

    shares: Floats  # (rows,): the step, as a share of L
    steps: Floats  # (rows, D): how far each coordinate moved
    changes: Floats  # (rows, D): how far the value moved


def _is_short(values: Floats) -> Mask:
    """Which values fit 32 bits or ten decimal digits. Those that are not finite pass too."""
    digits = values * 10 ** (9 - np.floor(np.log10(np.abs(values))))
    is_long = np.abs(digits - np.rint(digits)) > 2 * DOUBLE * np.abs(digits)
    short: Mask = fits_single(values) | ~is_long
    return short


def _values_beside(rows: Ints, points: Floats, neighbours: Floats, evaluate: Evaluate) -> Floats:
    """(rows, D) values: that of each point with one coordinate moved to its neighbour."""
    values, dimension = np.empty_like(points), points.shape[1]
    block = max(1, _NUMBERS_PER_CALL // max(points.size, 1))
    for first in range(0, dimension, block):
        axes = np.arange(first, min(first + block, dimension))
        moved = np.repeat(points[:, None], len(axes), axis=1)
        moved[:, axes - first, axes] = neighbours[:, axes]
        values[:, axes] = evaluate(rows, moved)
    return values


class Differences:
    """The steps of some runs of one case. Each row's depend on that run's own values alone."""

    def __init__(self, case: Case, rows: int) -> None:
        self._width = case.start_upper - case.start_lower
        self._centre = case.start_lower + self._width / 2
        self._bounds = (case.lower, case.upper) if case.outside == "clip" else (-np.inf, np.inf)
        probe = case.probe
        self._noise = case.noise + (probe.noise if probe and case.noisy else 0.0)
        self._is_noisy = bool(case.noise or case.noisy)
        self._precision = np.full(rows, probe.precision if probe else DOUBLE)
        # Noise of unknown size, as in `minimize`, gets the longest step.
        self._least_share = np.full(rows, _LONGEST if case.noisy and not self._noise else 0.0)
        self._variation = np.full(rows, np.nan)
        self._has_retried = np.zeros(rows, bool)
        least_length = np.minimum(self._width, 1.0)
        self._least_lengths = np.tile(least_length, (rows, 1))
        self._start_sizes = np.zeros_like(self._width) if case.x0 is None else np.abs(case.x0)
        self._is_tiny = (self._start_sizes > 0) & (self._start_sizes < _TINY * least_length)
        self._is_scale_unknown = np.full(rows, self._is_tiny.any() and not self._is_noisy)

    def _lengths(self, rows: Ints, points: Floats) -> Floats:
        if self._is_noisy:  # noise needs long steps, which only the start box limits
            return np.broadcast_to(self._width / 2, points.shape)
        size = np.maximum(np.abs(points), self._least_lengths[rows])
        lengths: Floats = np.minimum(size, np.maximum(self._width, np.abs(points - self._centre)))
        return lengths

    def _uncertainty(self, rows: Ints, values: Floats) -> Floats:
        uncertainty: Floats = self._precision[rows] * np.abs(values) + self._noise
        return uncertainty

    def _shares(self, rows: Ints, values: Floats) -> Floats:
        size, variation = np.abs(values), self._variation[rows]
        squares = self._precision[rows] * np.fmax(size / variation, 1.0)
        if self._noise:
            squares = np.fmax(squares, self._noise / np.where(np.isnan(variation), size, variation))
        shares: Floats = clip(np.sqrt(squares), self._least_share[rows], _LONGEST)
        return shares

    def _try(
        self, rows: Ints, points: Floats, values: Floats, shares: Floats, evaluate: Evaluate
    ) -> _Trial:
        """Step along each axis, backward at an upper bound, and note the values' precision."""
        lengths = self._lengths(rows, points)
        # Far from the origin, the rounding of the point itself calls for a longer step.
        step = lengths * np.maximum(shares[:, None], np.sqrt(DOUBLE * np.abs(points) / lengths))
        lower, upper = self._bounds
        above, below = upper - points, points - lower
        step = np.where((step > above) & (below > above), -step, step)
        neighbours = clip(points + step, lower, upper)
        beside = _values_beside(rows, points, neighbours, evaluate)
        changes = beside - values[:, None]
        moved = ((changes != 0) & np.isfinite(changes)).any(axis=1)
        single = _is_short(values)
        if single.any():
            single &= _is_short(beside).all(axis=1)
        self._precision[rows[moved]] = np.where(single[moved], SINGLE, DOUBLE)
        return _Trial(shares, neighbours - points, changes)

    def _shorten(
        self, rows: Ints, points: Floats, values: Floats, trial: _Trial, evaluate: Evaluate
    ) -> None:
        """Where a tiny start coordinate affects the value, use its size as L and step again."""
        sizes = self._start_sizes
        effect = np.abs(trial.changes) * np.maximum(sizes / np.abs(trial.steps), 1.0)
        is_slight = effect <= _TINY * np.abs(values)[:, None]
        unknown = self._is_scale_unknown[rows] & np.isfinite(values)
        is_scale = unknown[:, None] & self._is_tiny & ~is_slight
        self._is_scale_unknown[rows[unknown]] = False
        self._least_lengths[rows] = np.where(is_scale, sizes, self._least_lengths[rows])
        again = np.flatnonzero(is_scale.any(axis=1))
        if len(again):
            shorter = self._try(
                rows[again], points[again], values[again], trial.shares[again], evaluate
            )
            for ours, theirs in zip(trial, shorter, strict=True):
                ours[again] = theirs

    def _resolved(self, rows: Ints, values: Floats, changes: Floats) -> Mask:
        return np.abs(changes) > _RESOLVED * self._uncertainty(rows, values)[:, None]

    def _is_too_short(self, rows: Ints, values: Floats, trial: _Trial) -> Mask:
        """The runs whose step was too short for their precision, or for any change to count."""
        short: Mask = 2 * trial.shares < self._precision[rows] ** 0.5
        first = np.isnan(self._variation[rows]) & ~self._has_retried[rows]
        if first.any():
            short |= first & ~self._resolved(rows, values, trial.changes).any(axis=1)
        return short

    def _retry(
        self, rows: Ints, points: Floats, values: Floats, trial: _Trial, evaluate: Evaluate
    ) -> None:
        """Take longer steps where they may be needed, and put the better ones in `trial`."""
        short = self._is_too_short(rows, values, trial)
        if trial.changes.all() and not short.any():
            return
        can_grow = np.isfinite(values) & (trial.shares < _LONGEST)
        unchanged = (trial.changes == 0).any(axis=1) & ~self._has_retried[rows]
        again = np.flatnonzero(can_grow & (short | unchanged))
        while len(again):
            some, base, shares = rows[again], values[again], trial.shares[again]
            self._has_retried[some] = True
            longer_shares = np.minimum(np.sqrt(shares), _LONGEST)
            longer = self._try(some, points[again], base, longer_shares, evaluate)
            # At a stationary point the change falls with the square of the step, and no faster.
            expected = longer.changes * ((shares / longer_shares) ** 2)[:, None]
            missed = (trial.changes[again] == 0) & self._resolved(some, base, expected)
            is_rounded = missed.any(axis=1)
            self._least_share[some[is_rounded]] = longer_shares[is_rounded]
            better = is_rounded | short[again]
            for ours, theirs in zip(trial, longer, strict=True):
                ours[again[better]] = theirs[better]
            is_flat = np.isfinite(longer.changes) & ~self._resolved(some, base, longer.changes)
            again = again[better & is_flat.all(axis=1) & (longer_shares < _LONGEST)]

    def gradients(self, rows: Ints, points: Floats, values: Floats, evaluate: Evaluate) -> Floats:
        """The gradients at (rows, D) points, whose values are given."""
        caller_state = np.geterr()

        def evaluate_as_caller(rows: Ints, points: Floats) -> Floats:
            with np.errstate(**caller_state):  # the objective keeps its own warnings
                return evaluate(rows, points)

        with np.errstate(all="ignore"):
            trial = self._try(rows, points, values, self._shares(rows, values), evaluate_as_caller)
            if self._is_scale_unknown.any():
                self._shorten(rows, points, values, trial, evaluate_as_caller)
            self._retry(rows, points, values, trial, evaluate_as_caller)
            gradients: Floats = trial.changes / trial.steps
            counts = self._resolved(rows, values, trial.changes) & np.isfinite(gradients)
            shown = np.where(counts, np.abs(gradients) * self._lengths(rows, points), np.nan)
            self._variation[rows] = np.fmax(self._variation[rows], np.fmax.reduce(shown, axis=1))
        return gradients
