"""The objective and its derivatives, in the forms that SciPy's methods need."""

from collections.abc import Callable
from math import inf, isfinite, isnan, sqrt

import numpy as np

from optarena import Run
from optarena.protocols import Floats


class Breakdown(Exception):
    """The method has reached a NaN or infinite point, so its best point so far stands."""


class Objective:
    """A run's objective. `extend` is for gradient methods that cannot be told of the bounds."""

    def __init__(self, run: Run, extend: bool = False) -> None:
        self._run, self._extend = run, extend
        self.left_bounds = False

    def value(self, x: Floats) -> float:
        """The value alone."""
        if not isfinite(x.dot(x)):
            raise Breakdown
        value: float = self._run.evaluate(x)
        return value

    def both(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient.

        Clipping makes the function flat outside the bounds while its gradient is not, which
        defeats a line search. So the slopes that rise outward are continued, and the rest are zero.
        """
        if not isfinite(x.dot(x)):
            raise Breakdown
        run = self._run
        value, gradient = run.evaluate_with_gradient(x)
        if self._extend:
            nearest = np.minimum(np.maximum(x, run.lower), run.upper)
            if nearest.tobytes() != x.tobytes():
                self.left_bounds = True
                rises = gradient * (x - nearest)
                return value + rises[rises > 0].sum(), np.where(rises < 0, 0.0, gradient)
        return value, gradient


class Split:
    """`fun` and `jac` from one evaluation. SciPy's `jac=True` is the same, but slow."""

    def __init__(self, both: Callable[[Floats], tuple[float, Floats]]) -> None:
        self._both, self._key = both, b""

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

    def __init__(self, objective: Objective, exact_gradient: bool) -> None:
        self._objective = objective
        self._step = 2.0**-26 if exact_gradient else 2.0**-13  # the root of the gradient's error
        self._recent: dict[bytes, tuple[float, Floats]] = {}

    def both(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient. Those of the iterate and its latest trial are paid for once."""
        key = x.tobytes()
        self._recent[key] = (
            self._recent.pop(key) if key in self._recent else self._objective.both(x)
        )
        if len(self._recent) > 2:
            del self._recent[next(iter(self._recent))]
        value, gradient = self._recent[key]
        # A trust region shrinks at an infinite value, but tries a NaN point again.
        return inf if isnan(value) else value, gradient.copy()

    def hessp(self, x: Floats, direction: Floats) -> Floats:
        """The Hessian times a direction, for one gradient."""
        length = sqrt(direction @ direction)
        if length == 0:
            return np.zeros_like(x)
        step = self._step * max(1.0, sqrt(x @ x)) / length
        here = self.both(x)[1]
        product: Floats = (self._objective.both(x + step * direction)[1] - here) / step
        if not np.isfinite(product).all():
            raise Breakdown
        return product

    def hess(self, x: Floats) -> Floats:
        """The Hessian, for D gradients."""
        columns = np.array([self.hessp(x, axis) for axis in np.eye(len(x))])
        return (columns + columns.T) / 2
