"""An NLopt solver whose C code meets neither exceptions nor infinities."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from math import inf, isfinite
from typing import Any

import nlopt
import numpy as np

from optarena.protocols import Floats

_BEFORE_ANY_VALUE = 1e30


class _Guard:
    """After an exception NLopt goes on calling, and an infinity can crash or freeze it."""

    def __init__(self, function: Callable[[Floats, Floats], float], solver: Any) -> None:
        # The solver holds this from C, where the collector cannot see a cycle.
        self._function, self._solver = function, weakref.proxy(solver)
        self._worst, self._stopped = -inf, False
        self.error: BaseException | None = None

    def __call__(self, x: Floats, gradient: Floats) -> float:
        if not self._stopped and isfinite(x.dot(x)):
            try:
                value = self._function(x, gradient)
            except BaseException as error:
                self.error = error
            else:
                if isfinite(value):
                    self._worst = max(self._worst, value)
                    return value
                return self._bad_value()
        self._stopped = True
        self._solver.force_stop()
        return self._bad_value()

    def _bad_value(self) -> float:
        """Worse than every value so far, but on their scale."""
        worst = self._worst
        return worst + max(abs(worst), 1.0) if isfinite(worst) else _BEFORE_ANY_VALUE


class Solver(nlopt.opt):  # type: ignore[misc]
    """Stops cleanly at an exception or a NaN point, and takes a failed line search as an end."""

    def set_min_objective(self, function: Callable[[Floats, Floats], float]) -> None:
        """Set the objective, behind the guard."""
        self._guard = _Guard(function, self)
        super().set_min_objective(self._guard)

    def optimize(self, x: Floats) -> Floats:
        """The answer, or the start point if NLopt gave up. The objective's exception is raised."""
        ends = nlopt.ForcedStop, nlopt.RoundoffLimited, nlopt.runtime_error
        with np.errstate(over="ignore"), suppress(*ends):
            x = super().optimize(x)
        error, self._guard.error = self._guard.error, None
        if error:
            raise error
        return x
