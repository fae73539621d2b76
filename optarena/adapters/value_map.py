"""The one rule by which an objective's values reach another library.

Libraries assume finite values of a moderate size. They stop at absolute tolerances, take a first
step as long as the gradient, clip large values, and freeze on NaN. So each value passes through
an increasing function, which is the identity for a well-scaled objective:

- If the first value that is not zero is very small or very large, all values are multiplied by a
  power of two, which adds no rounding error. Where there is a gradient, its size decides. Nothing
  is subtracted, since that would lose the digits near a minimum.
- A value above 1e12 that is a million times the size of all before it is a penalty. The first
  penalty, NaN or infinity fixes a threshold above every value so far. Values above the threshold
  are compressed in their order, and NaN and both infinities come after them all.
"""

from math import frexp, inf, isfinite, ldexp, log, log1p

import numpy as np

from optarena.typing import Floats

SMALLEST = 2.0**-7
"""The least size of a first value or gradient that is left as it is."""
LARGEST = 2.0**40
"""The greatest such size, unless an adapter knows that its library needs less."""

_PENALTY_RATIO = 1e6
_LEAST_PENALTY = 1e12
_FALL = 1e-6
"""A fall by this factor in one step shows that the large values before it were penalties."""
_LIMIT = 1e17
"""Values are compressed beyond this size, so that all stay below Nevergrad's clip at 5e20."""
_UNSCALED_LIMIT = 1e100
_NO_VALUE = 8.0
"""The place of NaN above the threshold, in spreads. No finite value gets further than 7.3."""


def power_of_two(size: float, largest: float = LARGEST) -> float:
    """The factor that brings a positive `size` to about 1,000; 1 if it is 2**-7 to `largest`."""
    if SMALLEST <= size <= largest:
        return 1.0
    return ldexp(1.0, min(10 - frexp(size)[1], 1000))


class ValueMap:
    """Maps one run's values, in the order that they are observed, to those that a library is told.

    With `rescale=False` values keep their units, for a library that has an option in those units.
    `largest` is the greatest size of a first value or gradient that the library copes with.
    """

    def __init__(self, rescale: bool = True, largest: float = LARGEST) -> None:
        self._rescale, self._largest = rescale, largest
        self._limit = _LIMIT if rescale else _UNSCALED_LIMIT
        self._factor = 1.0
        self._size = 0.0  # of the first value or gradient that was not zero
        self._best_size = 0.0  # of the best value and its gradient
        self._best, self._worst = inf, -inf  # the range of the values that were not compressed
        self._threshold, self._spread = inf, 0.0
        self._steepest = 0.0  # a greater slope is a finite difference across a penalty's edge
        self._met_no_value = False
        self.outdated = False
        """True once the library has been told only NaN or penalties, and a real value has come.

        A new map and a new start from that point then serve the library better.
        """

    @property
    def uninformed(self) -> bool:
        """Whether there has been no finite value, or only one huge one that may be a penalty."""
        return self._best == inf or (self._best == self._worst > self._largest)

    def __call__(self, value: float) -> float:
        """The value to tell the library. It is always finite."""
        if self._best <= value <= self._worst:
            return value * self._factor
        return self._outside_range(value, 0.0)[0]

    def with_gradient(self, value: float, gradient: Floats, reach: float) -> tuple[float, Floats]:
        """The value and (D,) gradient to tell the library. Meaningless slopes become zero.

        `reach` is the length of a typical step, which turns a slope into a change of value.
        """
        slopes = gradient.tolist()
        change = max(map(abs, slopes)) * reach
        steepest = self._steepest or 1e100 * abs(value) or inf
        if not (change <= steepest and isfinite(sum(slopes))):
            usable = np.isfinite(gradient)
            if not self._size or self._is_ordinary(value):
                usable &= np.abs(gradient) <= steepest / reach
            gradient = np.where(usable, gradient, 0.0)
            change = np.abs(gradient).max().item() * reach
        if self._best <= value <= self._worst and self._size:
            told, slope = value * self._factor, self._factor
        else:
            told, slope = self._outside_range(value, change)
        return told, gradient if slope == 1.0 else gradient * slope

    def _is_ordinary(self, value: float) -> bool:
        """Whether a value is neither compressed nor missing."""
        if self._threshold < inf:
            return -inf < value <= self._threshold
        size = max(abs(self._worst), self._size) * self._factor
        penalty = min(max(_PENALTY_RATIO * size, _LEAST_PENALTY), self._limit)
        return isfinite(value) and value * self._factor <= penalty

    def _outside_range(self, value: float, change: float) -> tuple[float, float]:
        """What to tell of a value unlike those so far, and the derivative of the map there."""
        if not self._size:
            if not isfinite(value):
                self._met_no_value = True
                return self._limit * 100, 0.0
            self.outdated |= self._met_no_value and self._best == inf
            self._calibrate(value, change)
        if not self._is_ordinary(value):
            return self._compress(value)
        if value < self._best:
            size = max(abs(value), change)
            if self._size > self._largest:
                self.outdated |= size < _FALL * self._best_size
            self._best_size = size
        floor = self._limit / self._factor
        if value < -floor:
            return -self._limit * (1 + log(-value) - log(floor)), self._limit / -value
        if value < self._best:
            self._best = value
        if value > self._worst:
            self._worst = value
        return value * self._factor, self._factor

    def _calibrate(self, value: float, change: float) -> None:
        """Choose the factor. Zero has no size, and any factor leaves it as it is."""
        self._size = change or abs(value)
        self._best_size = max(change, abs(value))
        if self._size and self._rescale:
            self._factor = power_of_two(self._size, self._largest)
            if abs(value) * self._factor > _LIMIT / 1000:
                self._size = abs(value)  # the start is a stationary point, so its slope is no guide
                self._factor = power_of_two(self._size, self._largest)
        if self._size:
            self._steepest = 1e15 * max(self._best_size, 1 / self._factor)
        limit = self._limit / self._factor
        self._worst = max(self._worst, min(max(value, -limit), limit))
        self._best = min(self._best, self._worst)

    def _compress(self, value: float) -> tuple[float, float]:
        """Above the threshold the map grows as log log, and it begins with the slope below it."""
        if self._threshold == inf:
            size = min(self._size, self._limit / self._factor)
            self._spread = max(self._worst - self._best, size, 1e-6 * abs(self._worst))
            self._threshold = self._worst + self._spread
        threshold, spread, factor = self._threshold, self._spread, self._factor
        if not isfinite(value):
            return threshold * factor + _NO_VALUE * (spread * factor), 0.0
        if value <= threshold:
            return value * factor, factor
        half = value / 2 - threshold / 2 + spread / 2  # halved, so that it cannot overflow
        excess = max(log(half) - log(spread / 2), 0.0)
        told = threshold * factor + log1p(excess) * (spread * factor)
        return told, spread * factor / 2 / half / (1 + excess)
