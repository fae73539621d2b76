"""Coordinates of a moderate size, for a library that works in badly scaled bounds.

Libraries have absolute tolerances for a step and for lying on a bound, and may take a first step as
long as the gradient. In a box of nanometres, or in a narrow one far from the origin, they then stop
at the start.
"""

import numpy as np

from optarena.typing import Floats

_NARROWEST = 2.0**-7
"""The least distance between bounds that is left as it is."""
_FARTHEST = 1e4
"""The greatest distance of bounds from the origin that is left as it is, in widths."""


class Coordinates:
    """Stretches narrow bounds to a width of about 10, and centres distant ones on the origin.

    `lower` and `upper` are (D,). Other variables stay as they are, as all do with `rescale=False`.
    """

    def __init__(self, lower: Floats, upper: Floats, rescale: bool = True) -> None:
        widths = upper - lower
        is_narrow = rescale & (widths < _NARROWEST)
        is_far = rescale & (np.abs(lower) / _FARTHEST > widths)
        self.units: Floats = np.ones_like(widths)
        """(D,): the length of the library's unit along each axis. Multiply gradients by it."""
        # Scaling by a power of two adds no rounding error.
        self.units[is_narrow] = np.ldexp(1.0, np.frexp(widths[is_narrow])[1] - 4)
        self._origin = np.zeros_like(widths)
        self._origin[is_far] = lower[is_far] + widths[is_far] / 2
        self.is_identity = not (is_narrow | is_far).any()

    def to_library(self, x: Floats) -> Floats:
        """A (D,) point of the problem, in the library's coordinates."""
        return x if self.is_identity else (x - self._origin) / self.units

    def from_library(self, point: Floats) -> Floats:
        """A (D,) point of the library's, in the problem's coordinates."""
        return point if self.is_identity else self._origin + point * self.units
