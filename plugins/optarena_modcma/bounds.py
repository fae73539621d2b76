"""Lets CMA-ES reach an optimum on the bounds.

Redrawing the points that leave the box serves an optimum inside it best, but never gives a point
on a bound. Moving such points onto the bounds does, but the population can then settle on a face
that holds no optimum. So points are redrawn until trials have shown that a bound is the better
place, and only then may they pass that bound and be moved onto it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from optarena.typing import Floats

_WINS = 6
"""How many trials in succession must improve on the best point."""
_MARGIN = 1.0
"""How far points may then pass the bounds, where the box is 10 wide."""


class BoundTrials:
    """Spends one evaluation to try each new best point on the bounds that are near it."""

    def __init__(self, function: Callable[[Floats], float], low: Floats, high: Floats) -> None:
        self._function, self._low, self._high = function, low, high
        self._best, self._wins = np.inf, 0
        self._passable = np.zeros(len(low), bool)

    def after_generation(self, state: Any) -> None:
        """`state` is modcma's `Parameters`, whose population is sorted by value."""
        value = state.pop.f[0]
        if not value < self._best:
            return
        self._best, low, high = value, self._low, self._high
        points = state.pop.X
        best = points[:, 0].clip(low, high)
        nearer = np.where(best - low < high - best, low, high)
        reach = points.max(axis=1) - points.min(axis=1)  # near means within the population's range
        moved = (np.abs(nearer - best) < reach) & (nearer != best)
        if not moved.any():
            return
        won = self._function(np.where(moved, nearer, best)) < value
        self._wins = self._wins + 1 if won else 0
        if self._wins >= _WINS:
            self._passable |= moved
            state.settings.lb = np.where(self._passable, low - _MARGIN, low)
            state.settings.ub = np.where(self._passable, high + _MARGIN, high)
