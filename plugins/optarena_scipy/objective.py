"""The objective and its derivatives, in the forms that SciPy's methods need."""

from collections.abc import Callable
from math import sqrt

import numpy as np

from optarena import Run
from optarena.adapters import Breakdown, LibraryObjective
from optarena.typing import Floats

Both = Callable[[Floats], tuple[float, Floats]]
"""Gives the value and the gradient at a point."""


class Extended:
    """The objective beyond the bounds, for gradient methods that cannot be told of them."""

    def __init__(self, run: Run, objective: LibraryObjective) -> None:
        self._run, self._objective = run, objective
        self.left_bounds = False

    def both(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient.

        Clipping makes the function flat outside the bounds while its gradient is not, which
        defeats a line search. So the slopes that rise outward are continued, and the rest are zero.
        """
        nearest = np.minimum(np.maximum(x, self._run.lower), self._run.upper)
        if nearest.tobytes() == x.tobytes():
            return self._objective.value_and_gradient(x)
        if not np.isfinite(x.dot(x)):
            raise Breakdown
        self.left_bounds = True
        value, gradient = self._objective.value_and_gradient(nearest)
        rises = gradient * (x - nearest)
        return value + rises[rises > 0].sum(), np.where(rises < 0, 0.0, gradient)


class Split:
    """`fun` and `jac` from one evaluation. SciPy's `jac=True` is the same, but slow."""

    def __init__(self, both: Both) -> None:
        self._both, self._key = both, b""

    def holds(self, x: Floats) -> bool:
        """Whether this is the point of the latest evaluation."""
        return x.tobytes() == self._key

    def fun(self, x: Floats) -> float:
        """The value."""
        if (key := x.tobytes()) != self._key:
            self._value, self._gradient = self._both(x)
            self._key = key
        return self._value

    def jac(self, x: Floats) -> Floats:
        """The gradient."""
        if x.tobytes() != self._key:
            self.fun(x)
        return self._gradient


class Curvature:
    """The Hessian as forward differences of gradients, each of them charged."""

    def __init__(self, run: Run, both: Both, widths: Floats) -> None:
        self._run, self._both = run, both
        self._length = min(widths.max(), 1.0)
        # The relative step is the square root of the gradient's relative error.
        self._step = 2.0**-26 if run.exact_gradient else 2.0**-13
        self._recent: dict[bytes, tuple[float, Floats]] = {}

    def both(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient. Those of the iterate and its latest trial are paid for once."""
        key = x.tobytes()
        self._recent[key] = self._recent.pop(key) if key in self._recent else self._both(x)
        if len(self._recent) > 2:
            del self._recent[next(iter(self._recent))]
        value, gradient = self._recent[key]
        return value, gradient.copy()

    def hessp(self, x: Floats, direction: Floats) -> Floats:
        """The Hessian times a direction, for one gradient."""
        length = sqrt(direction @ direction)
        if length == 0:
            return np.zeros_like(x)
        step = self._step * max(self._length, sqrt(x @ x)) / length
        if self._outside(x + step * direction) > self._outside(x - step * direction):
            step = -step
        here = self.both(x)[1]
        product: Floats = (self._both(x + step * direction)[1] - here) / step
        if not np.isfinite(product).all():
            raise Breakdown
        return product

    def _outside(self, x: Floats) -> int:
        """How many coordinates are past a bound, where the function has no curvature."""
        return int(np.count_nonzero((x < self._run.lower) | (x > self._run.upper)))

    def hess(self, x: Floats) -> Floats:
        """The Hessian, for D gradients."""
        columns = np.array([self.hessp(x, axis) for axis in np.eye(len(x))])
        return (columns + columns.T) / 2
