"""Brings values of an unusual size or offset into the range that the shipped models know.

The paper's network reads the values themselves, and was trained on functions whose least value is
zero. Values that such a function could have pass through unchanged.
"""

import numpy as np

from optarena.typing import Floats
from optarena_lstm.paper.network import History

_ORDINARY = 1e-2, 1e9
"""The sizes of a first value that are left as they are."""
_USUAL = 1e5
_LARGEST = 1e200
"""A value above this is taken for a penalty, even if it comes first."""
_PENALTY = 1e20
"""A value that is this many times another is taken for a penalty."""
_NARROW = 0.01
"""Values that all lie within this share of their size are taken to have an offset."""


class Rescaling:
    """Each run's factor and offset, from the values that it has seen."""

    def __init__(self, history: History) -> None:
        self._history, self._queries = history, 0
        self._first = np.zeros(len(history.y))  # |y| of the first finite, nonzero value
        self._factor = np.ones(len(history.y))
        self._highest = np.full(len(history.y), -np.inf)

    def scaled(self, y: Floats) -> Floats:
        """New values as the history should hold them, with NaN for a penalty."""
        self._queries += 1
        has_value = np.abs(y) < _LARGEST
        size = np.where(has_value, np.abs(y), 0.0)
        began_in_penalty = (size > 0) & (size < self._first / _PENALTY)
        if (new := began_in_penalty | ((size > 0) & (self._first == 0))).any():
            self._history.y[began_in_penalty] = np.inf
            self._highest[began_in_penalty] = -np.inf
            first = self._first[new] = size[new].clip(1e-300)
            ordinary = (_ORDINARY[0] <= first) & (first <= _ORDINARY[1])
            self._factor[new] = np.where(ordinary, 1.0, _USUAL / first)
        usable = has_value & (y / _PENALTY <= self._first)
        scaled: Floats = np.where(usable, y, np.nan) * self._factor
        self._highest = np.fmax(self._highest, scaled)
        return scaled

    def offsets(self) -> Floats:
        """What to subtract from each run's values: zero, or an estimate of the least value."""
        y = self._history.y
        best = y[:, 0]
        # Two values may be close by chance, so it takes three to show an offset.
        narrow = (self._queries >= 3) & (self._highest - best < _NARROW * best)
        shifted = (best < 0) | narrow
        if not shifted.any():
            return np.zeros(len(y))
        gap = y[:, 1:].mean(axis=1) - best
        return np.where(shifted, best - 2 * np.where(gap > 0, gap, np.abs(best)), 0.0)
