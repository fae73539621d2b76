"""Second derivatives for SciPy's Newton methods, from differences of charged gradients."""

import numpy as np

from optarena import Run
from optarena.protocols import Floats


class Curvature:
    """The objective, and its Hessian as forward differences of its gradient."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # The square root of the gradient's relative error.
        self._step = 2.0**-26 if run.exact_gradient else 2.0**-13
        self._recent: dict[bytes, tuple[float, Floats]] = {}

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """The value and gradient. Those of the iterate and its latest trial are paid for once."""
        key = x.tobytes()
        self._recent[key] = self._recent.pop(key, None) or self._run.evaluate_with_gradient(x)
        if len(self._recent) > 2:
            del self._recent[next(iter(self._recent))]
        value, gradient = self._recent[key]
        return value, gradient.copy()

    def hessp(self, x: Floats, direction: Floats) -> Floats:
        """The Hessian times a direction, for one gradient."""
        length = np.sqrt(direction @ direction)
        if not length > 0:
            return np.zeros_like(x)
        step = self._step * max(1.0, np.sqrt(x @ x)) / length
        here = self.evaluate(x)[1]
        product: Floats = (self._run.evaluate_with_gradient(x + step * direction)[1] - here) / step
        return product

    def hess(self, x: Floats) -> Floats:
        """The Hessian, for D gradients."""
        columns = np.array([self.hessp(x, axis) for axis in np.eye(len(x))])
        return (columns + columns.T) / 2
